"""Model files and pickled state.

Every pickle names :func:`rebuild` by this package's path, so neither may be renamed. All other
private modules are free to move.
"""

from ._alignment import aligned
from ._calibration import classifier_of
from ._files import load, save
from ._foreign import read_trusted
from ._migrations import joined_states
from ._requests import restore_requests, with_plain_requests
from ._stored import FORMAT_VERSION, Stored, rebuild, require
