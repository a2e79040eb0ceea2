"""The ways a job ends without a result."""


class InputError(ValueError):
    """Bad input. The message is one sentence for the user: the cause, and what to do about it."""


class Cancelled(Exception):
    """Raised by a job's `report` callback to stop the job."""
