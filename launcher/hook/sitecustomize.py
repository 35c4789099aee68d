"""Takes the hook off Python's path, runs any real sitecustomize, and starts the hook's parts.

Every Python that a worker starts reads this file, however old, so it has no newer syntax than 2.7.
"""

import os
import sys

this = sys.modules[__name__]
entry = __file__.rpartition("/")[0]
hook = __import__("_rankcoord_hook") if sys.version_info[:2] > (3, 7) else None

# A wrapper may have added to PYTHONPATH. Where it was empty, the wrapper would have
# left an empty entry in the hook's place, which stands for the working folder.
was = os.environ.pop("COORD_HOOK_PATH", "set")
entries = os.environ.get("PYTHONPATH", "").split(":")
place = sys.path.index(entry)
del sys.path[place]
if was == "set":
    os.environ["PYTHONPATH"] = ":".join(e for e in entries if e != entry)
elif was == "unset" and entries == [entry]:
    del os.environ["PYTHONPATH"]
else:
    os.environ["PYTHONPATH"] = ":".join("" if e == entry else e for e in entries)
    here = os.getcwd()  # noqa: PTH109
    if len(entries) > 1 and here not in sys.path[:place]:
        sys.path[place:] = [here] + [e for e in sys.path[place:] if e != here]
sys.path_importer_cache.pop(entry, None)

# If there is no other sitecustomize, the ImportError tells site so, and this module is forgotten.
del sys.modules[__name__]
try:
    __import__(__name__)
finally:
    if hook:
        hook.start()
    sys.modules.setdefault(__name__, this)
