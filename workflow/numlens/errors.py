"""The one error whose cause a user can mend."""

import errno
import os

_FULL = "Free some room (`numlens cache --clear` may help), and run the same command again."
_BARRED = "Run in a folder that you can write to, or change its permissions."
_REMEDIES = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL)
_REMEDIES |= dict.fromkeys((errno.EROFS, errno.EACCES, errno.EPERM), _BARRED)


class InputError(ValueError):
    """A fault in a config, a table, a model or the machine, worded to say what to change.

    A job shows it without a traceback. Any other exception is a bug, and keeps its traceback.
    """


class FunctionFailed(InputError):
    """An audited function failed on one request after another."""


def disk_fault(error: BaseException, place: object) -> str | None:
    """Word a full disk or a barred folder. `place` stands in where the error names no file."""
    if isinstance(error, OSError) and error.errno and (remedy := _REMEDIES.get(error.errno)):
        return f"{error.filename or place}: {os.strerror(error.errno)}. {remedy}"
    return None
