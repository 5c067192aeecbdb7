"""How a job fails."""

from sherpa.model.errors import BadRequest, SherpaError


class BadJob(BadRequest):
    """The job or its input cannot work as given, so trying again would not help."""


class JobFailed(SherpaError):
    """There is no output."""

    code = "job_failed"


class UserError(Exception):
    """The job's own code failed. The text has its traceback, and what it was given."""
