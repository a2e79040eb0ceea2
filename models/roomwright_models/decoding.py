"""The parser's decoding modes. Each pass feeds a block of tokens, keeps a prefix of it, and drafts the next block.

ntp drafts nothing. mtp keeps every draft. ssd checks the drafts with the first head in the pass that makes the
next ones. cgd keeps drafts while the confidence head trusts them; softmax and product, its two baselines, while
the token's probability, or the running product of them, stays high.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional as F

from . import script
from .parser import HEAD, Encoding, Pair, Parser

MODES = ("ntp", "mtp", "ssd", "cgd", "softmax", "product")
THRESHOLD = {"cgd": 0.9, "softmax": 0.8, "product": 0.5}
NO_HINT = script.START  # which no slot allows
TOKENS_UNWATCHED = 24  # between looks at whether the script goes round in circles
PASSES_UNWATCHED = 8  # on CUDA, between looks at whether the script has ended


@dataclass(frozen=True)
class State:
    """Changed in place only, so that a pass can be a CUDA graph."""

    fed: Tensor  # (tiles, LONGEST) the tokens that the cache was made from
    written: Tensor  # (tiles, LONGEST) the result: where a draft was near enough, the first head's own number
    slots: Tensor  # (tiles, n) of the block
    counters: Tensor  # (4, tiles, 1) the block's place, its trusted drafts, the passes made, and whether it is over
    cache: Tensor  # (layers, 2, tiles, heads, LONGEST, HEAD)
    future: Tensor  # (LONGEST, LONGEST) the causal mask


@torch.inference_mode()
def decode(
    model: Parser, encoding: Encoding, mode: str = "ssd", heads: int | None = None
) -> list[tuple[list[int], int]]:
    """For each tile of the batch, its tokens without START and STOP, and the passes that they took."""
    tiles, count = len(encoding.fine), 1 if mode == "ntp" else heads or model.config.heads
    if on_gpu := encoding.fine.is_cuda:
        state, own, replay = _graph(model, mode, tiles, count)
        for target, source in zip(_tensors(own), _tensors(encoding), strict=True):
            target.copy_(source)
    else:
        state, encoding = _state(model, tiles, count), _packed(encoding)
    _reset(state)
    results: dict[int, tuple[list[int], int]] = {}
    places = [0] * tiles
    while len(results) < tiles:
        if on_gpu:
            for _ in range(PASSES_UNWATCHED):
                replay()
        else:
            _advance(model, encoding, state, mode, max(places) + count)
        before, (places, _, passes, over) = places, state.counters[..., 0].tolist()
        for tile in set(range(tiles)) - set(results):
            if over[tile] or places[tile] // TOKENS_UNWATCHED > before[tile] // TOKENS_UNWATCHED:
                tokens = [*state.written[tile, 1 : places[tile] + 1].tolist(), script.STOP]
                tokens, circling = script.unrepeated(tokens[: tokens.index(script.STOP)])
                if over[tile] or circling:
                    results[tile] = tokens, passes[tile]
    return [results[tile] for tile in range(tiles)]


@torch.inference_mode()
def prepare(model: Parser) -> None:
    """Records the default mode's CUDA graph, so that the first job does not wait for it."""
    if model.grid.is_cuda:
        _graph(model, "ssd", 1, model.config.heads)


def _advance(model: Parser, encoding: Encoding, state: State, mode: str, span: int) -> None:
    """One pass, attending to the cache's first `span` places. It changes nothing of a script that is over."""
    count, (place, trusted, passes, over) = state.slots.shape[1], state.counters
    steps = torch.arange(count, device=place.device)
    places = place + steps
    block = state.fed.gather(1, places)
    cache = state.cache, state.future[places[:, None], :span]
    hidden, view = model.decode(encoding, state.fed, state.slots, places, cache)
    after = model.following[state.slots, block]
    checked = (model.predict(encoding, hidden, view)[0] * model.allowed[after]).argmax(-1)
    hints = None
    if mode == "ssd":
        steers = model.steers[after[:, :-1]]
        agreed = script.agree(checked[:, :-1], block[:, 1:], loosely=~steers)
        kept = agreed.cumprod(1).sum(1, keepdim=True)
        state.written.scatter_(1, places + 1, checked)
        # The first head's later tokens are better drafts than any, unless a wrong place or command misled it.
        misled = (~agreed & steers).cumsum(1) > 0
        hints = F.pad(torch.where(misled, NO_HINT, checked[:, 1:]), (0, count), value=NO_HINT)
        hints = hints.gather(1, kept + steps[:-1])
    else:
        kept = trusted
        state.written.scatter_(1, places, block)
    token, trust = checked.gather(1, kept), torch.zeros_like(place)
    tokens, slots = [token], [after.gather(1, kept)]
    if count > 1:
        cos, sin = (turn.take_along_dim(kept[..., None, None], 2) for turn in view)
        drafts = model.draft(encoding, hidden.take_along_dim(kept[..., None], 1), (cos, sin), count - 1)
        trust = _spell(model, encoding, *drafts, hints, tokens, slots, mode)

    live = 1 - over
    place += (kept + 1) * live
    state.fed.scatter_(1, place + steps, torch.cat(tokens, 1))
    state.written.scatter_(1, place, torch.where(over > 0, script.STOP, token))
    state.slots.copy_(torch.cat(slots, 1))
    ended = (token == script.STOP) | (place + 2 * count >= model.LONGEST - count)
    state.counters[1:] = torch.stack([trust, passes + live, torch.maximum(over, ended)])


def _spell(
    model: Parser,
    encoding: Encoding,
    drafts: Tensor,
    view: Pair,
    hints: Tensor | None,
    tokens: list[Tensor],
    slots: list[Tensor],
    mode: str,
) -> Tensor:
    """Appends the drafts' tokens and slots, under the grammar. Returns how many the mode trusts unchecked."""
    chances = model.predict(encoding, drafts, view)[0]
    if hints is not None:
        chances = chances.scatter(2, hints[..., None], 2.0)
    best = (chances[:, :, None] * model.masks).argmax(-1)[..., model.mask_of_slot]  # (tile, draft, slot)
    onward = model.following.T.gather(0, best.flatten(0, 1)).view_as(best)
    slot = model.following[slots[0], tokens[0]]
    for row in onward.unbind(1):
        slots.append(slot)
        slot = row.gather(1, slot)
    chosen = torch.cat(slots[1:], 1)
    tokens.append(best.gather(2, chosen[..., None])[..., 0])
    if mode not in THRESHOLD:
        return torch.full_like(slot, best.shape[1])
    if mode == "cgd":
        belief = model.confidence(drafts)[..., 0].sigmoid()
    else:
        chances = chances * model.allowed[chosen]
        near = script.agree(torch.arange(script.VOCABULARY, device=slot.device), tokens[1][..., None])
        belief = (chances * near).sum(-1) / chances.sum(-1)
        belief = belief.cumprod(1) if mode == "product" else belief
    return (belief >= THRESHOLD[mode]).cumprod(1).sum(1, keepdim=True)


def _state(model: Parser, tiles: int, count: int) -> State:
    config, longest, whole = model.config, model.LONGEST, model.following
    return State(
        whole.new_zeros(tiles, longest),
        whole.new_zeros(tiles, longest),
        whole.new_zeros(tiles, count),
        whole.new_zeros(4, tiles, 1),
        model.grid.new_zeros(config.layers, 2, tiles, config.width // HEAD, longest, HEAD),
        _causal_mask(longest, whole.device),
    )


@lru_cache(maxsize=1)
def _causal_mask(length: int, device: torch.device) -> Tensor:
    return torch.full((length, length), -torch.inf, device=device).triu(1)


def _reset(state: State) -> State:
    state.fed.fill_(script.STOP)[:, 0] = script.START
    state.slots.fill_(script.END_SLOT)
    state.counters.zero_()
    return state


def _packed(encoding: Encoding) -> Encoding:
    return replace(encoding, memory=[(keys.contiguous(), values.contiguous()) for keys, values in encoding.memory])


def _tensors(encoding: Encoding) -> list[Tensor]:
    return [
        encoding.fine,
        encoding.coarse,
        encoding.targets,
        encoding.spots,
        *(tensor for pair in encoding.memory for tensor in pair),
    ]


@lru_cache(maxsize=8)
def _graph(model: Parser, mode: str, tiles: int, count: int) -> tuple[State, Encoding, Callable[[], None]]:
    """A pass recorded as a CUDA graph, with the state and the encoding that it reads."""
    state = _reset(_state(model, tiles, count))
    images = model.grid.new_zeros(tiles, model.stem.in_channels, script.NUMBERS, script.NUMBERS)
    encoding = _packed(model.encode(images))
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # libraries set themselves up on their first call, which cannot be recorded
        _advance(model, encoding, state, mode, model.LONGEST)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        _advance(model, encoding, state, mode, model.LONGEST)
    return state, encoding, graph.replay
