"""Where scripts run. A sandbox knows bindings, not tools."""

from importlib.util import find_spec

from toolcrib.errors import InputError
from toolcrib.listing import Language
from toolcrib.sandbox.base import Sandbox

__all__ = ["GAPS", "create_sandbox", "installed_languages"]

GAPS: dict[Language, str] = {
    "python": (
        "Python 3.14 with its standard library; no files, network or other packages."
        " A failed call raises ToolError (e.code, str(e))."
    ),
    "javascript": (
        "Modern JavaScript, TypeScript annotations allowed; no import, fetch or Node APIs."
        " A failed call throws ToolError (e.code, e.message)."
    ),
}

_JAVASCRIPT_EXTRA = ("ada_url", "quickjs_rs", "tree_sitter", "tree_sitter_typescript")


def installed_languages() -> list[Language]:
    return ["python", "javascript"] if all(map(find_spec, _JAVASCRIPT_EXTRA)) else ["python"]


def create_sandbox(language: Language) -> Sandbox:
    """Workers start on first use."""
    if language == "python":
        from toolcrib.sandbox.python import PythonSandbox

        return PythonSandbox()
    if language != "javascript":
        raise InputError(f"There is no language {language!r}. Use 'python' or 'javascript'.")
    if language not in installed_languages():
        raise InputError(
            "JavaScript needs the `javascript` extra. Send Python instead, or install the extra with"
            " `pip install 'PATH_TO_CHECKOUT[javascript]'` or `pip install 'toolcrib[javascript] @ git+URL'`.",
            code="unsupported",
        )
    from toolcrib.sandbox.javascript import JavaScriptSandbox

    return JavaScriptSandbox()
