"""The import rules, the directory sizes, and the package as users install it."""

import ast
import json
import shutil
import sys
import zipfile
from importlib.util import resolve_name

import pytest
from helpers import ROOT, run_command

#: The top-level directories that each one may import, apart from itself and `modeling`.
ALLOWED_IMPORTS = {
    "modeling": set(),
    "formats": set(),
    "reports": {"formats"},
    "train": {"formats"},
    "model_cards": set(),
    "space": {"formats", "reports"},
    "cli": {"formats", "reports", "train", "model_cards", "space"},
}
PACKAGES = {name: "swaylens" if name == "modeling" else f"swaylens.{name}" for name in ALLOWED_IMPORTS}
MAX_MODULE_COUNT = 16


def parse_imports(path):
    """Each imported name with its module, such as `.errors.SwaylensError`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 12))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ("." * node.level + ".".join(filter(None, [node.module, alias.name])) for alias in node.names)


@pytest.mark.parametrize("directory", ALLOWED_IMPORTS)
def test_imports_run_in_one_direction(directory):
    forbidden = ALLOWED_IMPORTS.keys() - {directory, *ALLOWED_IMPORTS[directory]}
    for path in (ROOT / directory).rglob("*.py"):
        package = ".".join([PACKAGES[directory], *path.relative_to(ROOT / directory).parent.parts])
        for name in parse_imports(path):
            top_level, _, rest = resolve_name(name, package).partition(".")
            assert top_level != "swaylens" or rest.partition(".")[0] not in forbidden, (path, name)


def test_checkpoint_code_imports_only_torch_transformers_and_siblings():
    for path in (ROOT / "modeling/remote").glob("*.py"):
        for name in parse_imports(path):
            # transformers copies a sibling only if it is imported as `from .x import y`.
            is_sibling = name.startswith(".") and (path.parent / f"{name[1:].rpartition('.')[0]}.py").exists()
            assert is_sibling or name.partition(".")[0] in {*sys.stdlib_module_names, "torch", "transformers"}, path


def test_only_the_checkpoint_code_exceeds_the_module_limit():
    oversized = [
        path
        for directory in (*ALLOWED_IMPORTS, "tests")
        for path, _, names in (ROOT / directory).walk()
        if sum(name.endswith(".py") for name in names) > MAX_MODULE_COUNT
    ]
    assert oversized == [ROOT / "modeling/remote"]


def test_wheel_contains_every_file_and_predicts(tmp_path):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(tmp_path / 'source' / name).as_posix()}"
        for name, package in PACKAGES.items()
        for path in (tmp_path / "source" / name).rglob("*")
        if path.is_file()
    }
    run_command([sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, tmp_path / "source"])
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if "dist-info" not in name} == expected
        wheel.extractall(tmp_path / "site")

    code = "import sys, swaylens.cli.main as m; assert 'site' in m.__file__; sys.exit(m.main(sys.argv[1:]))"
    record = json.loads(
        run_command([sys.executable, "-c", code, "predict", ROOT / "examples/harbour.txt"], cwd=tmp_path / "site")
    )
    assert record["model"] == "en"
    assert "Loaded_Language" in [finding["label"] for finding in record["paragraphs"][2]["techniques"]]
