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
TOKENS_UNWATCHED = 24  # on a CPU, between looks at whether the script goes round in circles
PASSES_UNWATCHED = 8  # on CUDA, between looks at whether the script has ended


@dataclass(frozen=True)
class State:
    """Changed in place only, so that a pass can be a CUDA graph."""

    fed: Tensor  # (1, LONGEST) the tokens that the cache was made from
    written: Tensor  # (LONGEST,) the result: where a draft was near enough, the first head's own number
    slots: Tensor  # (n,) of the block
    counters: Tensor  # the block's place, how many of its drafts are trusted, the passes made, and whether it is over
    cache: Tensor  # (layers, 2, 1, heads, LONGEST, HEAD)
    future: Tensor  # (LONGEST, LONGEST) the causal mask


@torch.inference_mode()
def decode(model: Parser, encoding: Encoding, mode: str = "ssd", heads: int | None = None) -> tuple[list[int], int]:
    """The tokens of one tile, START and STOP left out, and the passes that they took."""
    count = 1 if mode == "ntp" else heads or model.config.heads
    if encoding.fine.is_cuda:
        state, own, replay = _graph(model, mode, count)
        for target, source in zip(_tensors(own), _tensors(encoding), strict=True):
            target.copy_(source)
        _reset(state)
        while not (state.counters[3] or script.unrepeated(_written(state))[1]):
            for _ in range(PASSES_UNWATCHED):
                replay()
    else:
        state = _reset(_state(model, count))
        encoding = _packed(encoding)
        place, over = 0, 0
        while not over:
            _advance(model, encoding, state, mode, place + count)
            before, (place, _, _, over) = place, state.counters.tolist()
            over = over or (
                place // TOKENS_UNWATCHED > before // TOKENS_UNWATCHED and script.unrepeated(_written(state))[1]
            )
    return script.unrepeated(_written(state))[0], int(state.counters[2])


def _written(state: State) -> list[int]:
    tokens = [*state.written[1 : int(state.counters[0]) + 1].tolist(), script.STOP]
    return tokens[: tokens.index(script.STOP)]


@torch.inference_mode()
def prepare(model: Parser) -> None:
    """Records the default mode's CUDA graph, so that the first job does not wait for it."""
    if model.grid.is_cuda:
        _graph(model, "ssd", model.config.heads)


def _advance(model: Parser, encoding: Encoding, state: State, mode: str, span: int) -> None:
    """One pass, attending to the cache's first `span` places. Once the script is over, it changes nothing."""
    count, (place, trusted, _, over) = len(state.slots), state.counters.split(1)
    steps = torch.arange(count, device=place.device)
    places = place + steps
    block = state.fed[0, places]
    cache = state.cache, state.future[places, :span]
    hidden, (cos, sin) = model.decode(encoding, state.fed, state.slots[None], places, cache)
    after = model.following[state.slots, block]
    checked = (model.predict(encoding, hidden, (cos, sin))[0][0] * model.allowed[after]).argmax(-1)
    hints = None
    if mode == "ssd":
        steers = model.steers[after[:-1]]
        agreed = script.agree(checked[:-1], block[1:], loosely=~steers)
        kept = agreed.cumprod(0).sum(0, keepdim=True)
        state.written[places + 1] = checked
        # The first head's later tokens are better drafts than any, unless a wrong place or command misled it.
        misled = (~agreed & steers).cumsum(0) > 0
        hints = F.pad(torch.where(misled, NO_HINT, checked[1:]), (0, count), value=NO_HINT)[kept + steps[:-1]]
    else:
        kept = trusted
        state.written[places] = block
    token, trust = checked[kept], torch.zeros_like(place)
    tokens, slots = [token], [after[kept]]
    if count > 1:
        drafts = model.draft(encoding, hidden[:, kept], (cos[:, :, kept], sin[:, :, kept]), count - 1)
        trust = _spell(model, encoding, *drafts, hints, tokens, slots, mode)

    live = 1 - over
    place += (kept + 1) * live
    state.fed[0, place + steps] = torch.cat(tokens)
    state.written[place] = torch.where(over > 0, script.STOP, token)
    state.slots.copy_(torch.cat(slots))
    ended = (token == script.STOP) | (place + 2 * count >= model.LONGEST - count)
    state.counters[1:] = torch.cat([trust, state.counters[2:3] + live, torch.maximum(over, ended)])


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
    chances = model.predict(encoding, drafts, view)[0][0]
    if hints is not None:
        chances = chances.scatter(1, hints[:, None], 2.0)
    best = (chances[:, None] * model.masks).argmax(-1)[:, model.mask_of_slot]  # (draft, slot)
    onward = model.following.gather(1, best.T).T
    slot = model.following[slots[0], tokens[0]]
    for row in onward:
        slots.append(slot)
        slot = row.index_select(0, slot)
    chosen = torch.stack(slots[1:])
    tokens.append(best.gather(1, chosen)[:, 0])
    if mode not in THRESHOLD:
        return torch.full_like(slot, len(best))
    if mode == "cgd":
        belief = model.confidence(drafts)[0, :, 0].sigmoid()
    else:
        chances = chances * model.allowed[chosen[:, 0]]
        near = script.agree(torch.arange(script.VOCABULARY, device=slot.device), tokens[1][:, None])
        belief = (chances * near).sum(-1) / chances.sum(-1)
        belief = belief.cumprod(0) if mode == "product" else belief
    return (belief >= THRESHOLD[mode]).cumprod(0).sum(0, keepdim=True)


def _state(model: Parser, count: int) -> State:
    config, longest, whole = model.config, model.LONGEST, model.following
    return State(
        whole.new_zeros(1, longest),
        whole.new_zeros(longest),
        whole.new_zeros(count),
        whole.new_zeros(4),
        model.grid.new_zeros(config.layers, 2, 1, config.width // HEAD, longest, HEAD),
        _causal_mask(longest, whole.device),
    )


@lru_cache(maxsize=1)
def _causal_mask(length: int, device: torch.device) -> Tensor:
    return torch.full((length, length), -torch.inf, device=device).triu(1)


def _reset(state: State) -> State:
    state.fed.fill_(script.STOP)[0, 0] = script.START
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
def _graph(model: Parser, mode: str, count: int) -> tuple[State, Encoding, Callable[[], None]]:
    """A pass recorded as a CUDA graph, with the state and the encoding that it reads."""
    state = _reset(_state(model, count))
    encoding = _packed(model.encode(model.grid.new_zeros(1, model.stem.in_channels, script.NUMBERS, script.NUMBERS)))
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # libraries set themselves up on their first call, which cannot be recorded
        _advance(model, encoding, state, mode, model.LONGEST)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        _advance(model, encoding, state, mode, model.LONGEST)
    return state, encoding, graph.replay
