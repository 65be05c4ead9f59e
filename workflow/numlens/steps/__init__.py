"""What rules call: read files, call the library, write files.

A step takes its rule's `input` and `output`, as paths by name, and its settings as keywords.
"""

from pathlib import Path
from typing import Any

Inputs = dict[str, Any]  # a Path, or a list of them
Outputs = dict[str, Path]
