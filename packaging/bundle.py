"""Build dist/velostudio, a folder that runs without Python: ./run bundle"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import packages_distributions
from pathlib import Path

import PyInstaller.__main__
from PySide6.QtGui import QImage

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUNDLE = ROOT / "dist" / "velostudio"
UNUSED = [
    "tkinter",
    "readline",
    "pytest",
    "mypy",
    "hypothesis",
    "IPython",
    "numba",
    "llvmlite",
    "pandas",
    "pylops",
    "segysak",
    "xarray",
    "vtk",
]


SYSTEM_OWN = ["libstdc++.so.6", "libgcc_s.so.1", "libgbm.so.1"]
"""The graphics driver of a newer system needs its own copies of these."""


def freeze(work: Path) -> None:
    # An editable install hides the package from PyInstaller, and keeps the resources elsewhere.
    shutil.copytree(ROOT / "velostudio", work / "velostudio")
    shutil.copytree(ROOT / "resources", work / "velostudio" / "resources")
    sources = (path.relative_to(work).with_suffix("") for path in (work / "velostudio").rglob("*.py"))
    QImage(str(ROOT / "resources" / "icon.svg")).scaledToWidth(256).save(str(work / "icon.png"))
    (work / "start.py").write_text("from velostudio.__main__ import main\n\nmain()\n")
    PyInstaller.__main__.run(
        [
            str(work / "start.py"),
            *("--name=velostudio", "--noconfirm", "--log-level=WARN", f"--icon={work / 'icon.png'}"),
            *(f"--distpath={BUNDLE.parent}", f"--workpath={work / 'build'}", f"--specpath={work}", f"--paths={work}"),
            *(f"--hidden-import={'.'.join(path.parts).removesuffix('.__init__')}" for path in sources),
            *(f"--add-data={file}:velostudio/resources" for file in (ROOT / "resources").glob("*.s*")),
            *("--copy-metadata=velostudio", "--collect-data=cmcrameri", "--hidden-import=cmcrameri"),
            "--collect-submodules=vtkmodules",
            *(f"--exclude-module={name}" for name in UNUSED),
        ]
    )


def write_licences(contents: str) -> None:
    """Of Python, of each package that went in, and of the system libraries that did."""
    names = sorted(
        {
            name
            for module, found in packages_distributions().items()
            for name in found
            if f"'{module}'" in contents or f"'{module}/" in contents
        }
    )
    listing = [
        sys.executable,
        "-m",
        "piplicenses",
        "--with-system",
        "--with-license-file",
        "--with-notice-file",
        "--with-urls",
    ]
    listing += ["--no-license-path", "--format=plain-vertical", "--packages", *names, "pyinstaller"]
    parts = [
        (HERE / "NOTICE.txt").read_text(),
        subprocess.run(listing, check=True, capture_output=True, text=True).stdout,
    ]
    if shutil.which("dpkg-query"):
        libraries = [f"*/{path.name}" for path in (BUNDLE / "_internal").glob("lib*.so*") if not path.is_symlink()]
        owners = subprocess.run(["dpkg-query", "-S", *libraries], capture_output=True, text=True, check=False).stdout
        files = sorted({Path("/usr/share/doc", line.partition(":")[0], "copyright") for line in owners.splitlines()})
        parts += [f"{file.parent.name}\n{file.read_text(errors='replace')}" for file in files if file.exists()]
    parts += [file.read_text() for file in Path(sysconfig.get_path("stdlib")).glob("LICENSE*")]
    (BUNDLE / "THIRD-PARTY-LICENCES.txt").write_text("\n\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))
        for name in SYSTEM_OWN:
            (BUNDLE / "_internal" / name).unlink(missing_ok=True)
        write_licences("".join(path.read_text() for path in Path(scratch, "build/velostudio").glob("[PC]*.toc")))
    shutil.copy(ROOT / "resources" / "icon.svg", BUNDLE / "velostudio.svg")
    if sys.platform == "linux":
        for name in ("velostudio.desktop", "install.sh"):
            shutil.copy(HERE / name, BUNDLE)
    print(f"Built {BUNDLE}")
