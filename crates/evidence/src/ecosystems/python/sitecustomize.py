# Python runs this as it starts, after it has read its editable installs. They lead to a checkout, and the
# command runs in a copy of it, so each is turned to the copy.
import os
import sys

_CHECKOUTS, _COPY = PLACES


def _twin(path):
    real = os.path.realpath(path) + os.sep
    # An environment that lies in the checkout and was not copied is not the project's code.
    installed = "site-packages" in real or real.startswith(os.path.realpath(os.path.dirname(os.__file__)))
    if not installed and not real.startswith(_COPY + os.sep) and real != _HERE + os.sep:
        for checkout in _CHECKOUTS:
            if real.startswith(checkout + os.sep):
                return _COPY + real[len(checkout):-1]
    return path


class _Finder:
    """For installs that bring a finder of their own, in place of an entry in sys.path."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1:]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if not spec.has_location or _twin(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(_twin(spec.origin)):
                raise ModuleNotFoundError("No module named %r" % name, name=name)
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, _twin(spec.origin))
        return None


_HERE = os.path.dirname(os.path.realpath(__file__))
sys.path[:] = [_twin(entry) for entry in sys.path if os.path.realpath(entry) != _HERE]
_brought = [finder for finder in sys.meta_path if "editable" in getattr(finder, "__module__", "")]
if _brought:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in _brought] + [_Finder] + _brought

# This file hides any other of its name, which must still run.
_self = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules["sitecustomize"] = _self
