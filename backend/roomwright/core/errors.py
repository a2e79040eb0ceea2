"""The ways a job ends without a result."""


class InputError(ValueError):
    """Bad input. The message is one sentence for the user: the cause, and what to do about it."""


class Cancelled(Exception):
    """Raised by a job's `report` callback to stop the job."""


def explanation(error: Exception) -> str | None:
    """What to tell the user of an error that is no fault of the program's, or None."""
    text = " ".join(str(error).split())
    # WeightsError goes by name, because importing it would import torch.
    if isinstance(error, InputError) or type(error).__name__ == "WeightsError":
        return text
    if isinstance(error, MemoryError) or "allocate memory" in text or "out of memory" in text:  # torch's wordings
        return "The job ran out of memory. Try a smaller scan, region or selection."
    return None
