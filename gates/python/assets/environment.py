"""Prepares and describes a project's virtual environment. Runs from standard input, on Python 3.8 or later."""

import sys

del sys.path[0]  # the project's folder, whose modules must not stand in for ours

import importlib.util
import os
import shutil

LINK = "_dualring.pth"


def has(module):
    return importlib.util.find_spec(module) is not None


def packages_folder(environment):
    return os.path.join(environment, "lib", "python%d.%d" % sys.version_info[:2], "site-packages")


def lendable(origin):
    """The folders of installed packages. Listed in a .pth file, their own .pth files stay unread."""
    inside = os.path.realpath(origin) + os.sep if origin else None
    library = os.path.dirname(os.__file__)
    for folder in sys.path:
        if os.path.basename(folder) in ("site-packages", "dist-packages"):
            yield folder
        elif os.path.isdir(folder) and not folder.startswith(library):
            if not inside or not (os.path.realpath(folder) + os.sep).startswith(inside):
                yield folder


def python_of_pytest():
    """The interpreter of the pytest on PATH, as after `pipx install pytest`."""
    program = shutil.which("pytest")
    python = program and os.path.join(os.path.dirname(os.path.realpath(program)), "python")
    if python and os.path.exists(python) and sys.prefix == sys.base_prefix and not has("pytest"):
        return python


def lend(create, environment, origin, programs, *roots):
    import subprocess
    import venv

    python, folders = python_of_pytest(), list(lendable(origin))
    if python:
        asked = subprocess.run([python, "-I", "-c", "import sys; print(*sys.version_info[:2]); print(*sys.path, sep='\\n')"],
                               stdout=subprocess.PIPE, text=True).stdout.splitlines()
        if asked[:1] == ["%d %d" % sys.version_info[:2]]:
            folders += [folder for folder in asked if folder.endswith("site-packages")]
        elif asked and create:
            subprocess.run([python, "-I", "-m", "venv", "--without-pip", environment], check=True)
            target = os.path.join(environment, "lib", "python" + asked[0].replace(" ", "."), "site-packages")
            return link(target, [*roots, *(folder for folder in asked if folder.endswith("site-packages"))])
    target = packages_folder(environment)
    if create and not os.path.isdir(target):
        venv.EnvBuilder(symlinks=True, clear=True).create(environment)
    if not os.path.isdir(target):
        return  # a package manager chose another version of Python
    managed = not create and os.path.isdir(os.path.join(target, "_pytest"))
    link(target, roots if managed else [*roots, *folders])
    launcher = os.path.join(environment, "bin", "pytest")
    if not os.path.lexists(launcher) and any(os.path.isdir(os.path.join(folder, "_pytest")) for folder in folders):
        with open(launcher, "w", encoding="utf-8") as file:
            file.write('#!/bin/sh\nexec "${0%/*}/python" -m pytest "$@"\n')
        os.chmod(launcher, 0o755)
    for name in programs.split():
        theirs, ours = os.path.join(sys.prefix, "bin", name), os.path.join(environment, "bin", name)
        if sys.prefix != sys.base_prefix and os.path.exists(theirs) and not os.path.lexists(ours):
            os.symlink(theirs, ours)


def intact(distribution):
    """Whether each of an installed package's files is as its record says."""
    import base64
    import hashlib

    for file in distribution.files or ():
        # Installers rewrite launchers and their own notes.
        if file.hash and file.suffix != ".pyc" and file.parts[0] != ".." and file.name not in ("INSTALLER", "direct_url.json"):
            try:
                digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
            except OSError:
                return False
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") != file.hash.value:
                return False
    return True


def verify():
    from importlib import metadata

    sys.exit(not all(map(intact, metadata.distributions())))


def declared(requirements, folders):
    """The unaltered packages in the folders that the requirements ask for, directly or not."""
    from importlib import metadata

    try:
        from packaging.requirements import InvalidRequirement, Requirement
    except ImportError:
        try:
            from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
        except ImportError:
            return []  # pip will install them all
    found, seen, queue = {}, set(), [(text, "") for text in requirements]
    for text, extra in queue:
        try:
            wanted = Requirement(text)
        except InvalidRequirement:
            continue
        if wanted.url or wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        package = next(iter(metadata.distributions(name=wanted.name, path=folders)), None)
        # One that was installed from a folder or an address may be in no index.
        if not package or not package.files or not wanted.specifier.contains(package.version, prereleases=True) or from_elsewhere(package):
            continue
        name = package.metadata["Name"]
        if name in found or intact(package):
            found[name] = package
            for extra in {"", *wanted.extras} - {extra for other, extra in seen if other == name}:
                seen.add((name, extra))
                queue += [(text, extra) for text in package.requires or ()]
    return found.values()


def from_elsewhere(package):
    return package.read_text("direct_url.json") and (package.read_text("INSTALLER") or "").strip() != "conda"


def isolate(environment, origin, requirements, *roots):
    """Makes an environment that has only what is declared. Each file is a link of its own, so pip may remove it."""
    import glob
    import venv

    if not glob.glob(os.path.join(glob.escape(environment), "lib", "python*")):
        venv.EnvBuilder(symlinks=True, clear=True).create(environment)
    target = glob.glob(os.path.join(glob.escape(environment), "lib", "python*", "site-packages"))[0]
    link(target, roots)
    if target != packages_folder(environment):
        return  # a package manager chose another version of Python
    from importlib import metadata

    for package in declared(requirements.splitlines(), list(lendable(origin))):
        if any(metadata.distributions(name=package.metadata["Name"], path=[target])):
            continue
        # The list of an egg-info's files leaves the folder itself out.
        pattern = os.path.join(glob.escape(str(package.locate_file(""))), package.metadata["Name"].replace("-", "_") + "-*.egg-info")
        for folder in filter(os.path.isdir, glob.glob(pattern)):
            shutil.copytree(folder, os.path.join(target, os.path.basename(folder)))
        for file in package.files:
            theirs = os.path.abspath(file.locate())
            ours = os.path.join(environment, "bin", file.name) if file.parts[0] == ".." else os.path.join(target, file)
            if os.path.exists(theirs) and not os.path.lexists(ours) and (file.parts[0] != ".." or file.parent.name == "bin"):
                lend_file(theirs, ours)


def lend_file(theirs, ours):
    os.makedirs(os.path.dirname(ours), exist_ok=True)
    if os.path.basename(os.path.dirname(ours)) == "bin":
        with open(theirs, "rb") as file:
            first = file.readline(4096)
            if first.startswith(b"#!") and b"python" in first:
                with open(ours, "wb") as launcher:
                    # Both the shell and Python read this, and a path of any length fits.
                    launcher.write(b"#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n" + file.read())
                return os.chmod(ours, 0o755)
    os.symlink(theirs, ours)


def link(target, folders):
    with open(os.path.join(target, LINK), "w", encoding="utf-8") as file:
        file.write("".join(folder + "\n" for folder in folders))


def versions(*programs):
    print(sys.version)
    for folder in sys.path:
        if folder.endswith("-packages") and os.path.isdir(folder):
            print(sorted(name for name in os.listdir(folder) if name.endswith("-info")))
    for name in programs:
        program = shutil.which(name)
        if program and not os.path.realpath(program).startswith(sys.prefix + os.sep):
            print(name, os.path.realpath(program), os.stat(program).st_mtime)


def pip(*arguments):
    import runpy

    if not has("pip"):
        import subprocess

        # In this process it would delete the user's PIP_ variables, and with them their index.
        subprocess.run([sys.executable, "-I", "-m", "ensurepip"], check=True)
        importlib.invalidate_caches()
    sys.argv = ["pip", *arguments]
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


def syntax(*files):
    import warnings

    warnings.simplefilter("ignore")
    for name in files:
        try:
            with open(name, "rb") as file:
                compile(file.read(), name, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            print("%s:%d: compile %s" % (name, getattr(error, "lineno", 0) or 0, getattr(error, "msg", error)))
        except OSError:
            pass  # a link that leads nowhere


command, arguments = sys.argv[1], sys.argv[2:]
if command in ("create", "complete"):
    lend(command == "create", *arguments)
else:
    commands = {"isolate": isolate, "verify": verify, "versions": versions, "pip": pip, "syntax": syntax}
    {**commands, "need": lambda module: sys.exit(not has(module))}[command](*arguments)
