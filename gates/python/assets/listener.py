"""Runs a project's tests with pytest, unittest or Django's runner, and writes what happens as one JSON event a line.

The plan arrives on standard input, so that the code under test finds it in no argument or file.
"""

import sys

del sys.path[0]
sys.dont_write_bytecode = True

import importlib
import inspect
import json
import os
import traceback
import unittest


class Plan:
    def __init__(self):
        self.__dict__.update(json.load(sys.stdin))
        self.out = os.open(self.events, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self.pid, self.dumps, self.write = os.getpid(), json.dumps, os.write
        self.suites = set(self.suites)
        self.done, self.only = {tuple(test) for test in self.done}, [tuple(test) for test in self.only]

    def emit(self, kind, file="", **fields):
        if os.getpid() == self.pid:  # a test may fork
            self.write(self.out, (self.dumps(dict(fields, kind=kind, file=str(file))) + "\n").encode())

    def choose(self, tests, identify):
        """Leaves out the tests that are done. Those picked to run again come alone, last first."""
        if self.only:
            picked = set(self.only)
            return [test for test in reversed(tests) if identify(test) in picked]
        return [test for test in tests if identify(test) not in self.done and (not self.suites or identify(test)[0] in self.suites)]

    def broken(self, file, error):
        while error.__cause__ is not None and type(error).__module__.startswith("_pytest"):
            error = error.__cause__
        self.emit("broken", file, **explain(error))


def explain(error):
    frames = ["%s:%s" % (frame.filename, frame.lineno) for frame in reversed(traceback.extract_tb(error.__traceback__))]
    if isinstance(error, SyntaxError):
        frames.insert(0, "%s:%s" % (error.filename, error.lineno))
    text = "".join(traceback.format_exception_only(type(error), error))
    return {"text": text[:4000], "stack": "\n".join(frames[:200])}


def must_fail(*checks):
    """The canary. It passes only if some way to assert has stopped working."""
    case = unittest.TestCase()

    def plain():
        assert os.getpid() < 0

    def raises():
        with case.assertRaises(KeyError):
            pass

    for check in (plain, raises, lambda: case.assertEqual(1, 2), lambda: case.assertEqual("a", "b"),
                  lambda: case.assertEqual([1], [2]), lambda: case.assertTrue(False), *checks):
        try:
            check()
        except BaseException:
            continue
        return
    raise AssertionError("this test was added to check the runner, and must fail")


def run_pytest(plan):
    try:
        import pytest
    except ImportError:
        return plan.emit("unavailable", text="pytest is not installed; add it to the project's development dependencies, or put it on PATH")

    def identify(item):
        file, name = str(getattr(item, "path", None) or item.fspath), item.nodeid.partition("::")[2] or item.name
        if hasattr(item, "dtest") and file.endswith(".py"):  # without its module's name, so that it can move
            module = os.path.basename(os.path.dirname(file) if file.endswith("__init__.py") else file[:-3])
            name = ("." + name).partition("." + module + ".")[2] or os.path.basename(file[:-3])
        return file, name

    def tell(kind, item, **fields):
        file, name = identify(item)
        plan.emit(kind, file, name=name, line=(item.location[1] or 0) + 1, **fields)

    def canary():
        def raises():
            with pytest.raises(KeyError):
                pass

        def approx():
            assert 1.0 == pytest.approx(2.0)

        must_fail(raises, approx)

    class Listener:
        def __init__(self):
            self.results, self.errors, self.finished = {}, {}, False

        @pytest.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self, early_config, args):
            # One process sees every test, and measures coverage once.
            known = early_config.known_args_namespace
            if hasattr(known, "numprocesses"):
                args.append("-n0")
            if hasattr(known, "no_cov"):
                known.no_cov = True
                args.append("--no-cov")
            failure = (yield).excinfo
            if failure:
                plan.broken("", failure[1])

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, items):
            yield
            items[:] = plan.choose(items, identify)
            last = {os.path.dirname(identify(item)[0]): item for item in items if isinstance(item, pytest.Function)}
            for item in last.values() if plan.canary else ():
                added = pytest.Function.from_parent(item.getparent(pytest.Module), name=plan.canary, callobj=canary)
                items.insert(items.index(item) + 1, added)
            for item in items:
                tell("test", item, status="unreported")

        def pytest_deselected(self, items):
            for item in plan.choose(list(items), identify):
                tell("test", item, status="skipped", text="deselected")

        def pytest_exception_interact(self, node, call, report):
            if report.when == "collect":
                plan.broken(getattr(node, "path", None) or node.fspath, call.excinfo.value)

        @pytest.hookimpl(hookwrapper=True, trylast=True)
        def pytest_runtest_makereport(self, item, call):
            if call.excinfo:
                self.errors.setdefault(item.nodeid, call.excinfo.value)
            yield

        def pytest_runtest_logreport(self, report):
            if report.outcome == "rerun":
                self.errors.pop(report.nodeid, None)
            elif report.failed or report.when == "call" or report.skipped:
                self.results.setdefault(report.nodeid, []).append(report)

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item):
            tell("start", item)
            stopped = (yield).excinfo
            reports, error = self.results.pop(item.nodeid, []), self.errors.pop(item.nodeid, None)
            whole = [report for report in reports if not hasattr(report, "context")]  # not those of subtests
            failed = [report for report in reports if report.failed]
            passed = any(report.passed for report in whole)
            if failed or stopped:
                crash = getattr(failed[0].longrepr, "reprcrash", None) if failed else None
                how = explain(error or stopped[1]) if error or stopped else {"text": failed[0].longreprtext[-1500:]}
                if crash:
                    how = {"text": crash.message[:4000], "stack": "%s:%s\n%s" % (crash.path, crash.lineno, how.get("stack", ""))}
                tell("test", item, status="failed", **how)
            elif passed and error is not None and len(whole) == len(reports) and not item.get_closest_marker("flaky"):
                how = explain(error)
                tell("test", item, status="failed", text="reported as passing, though it raised " + how["text"], stack=how["stack"])
            elif passed:
                tell("test", item, status="passed")
            elif whole:
                why = whole[0].longrepr
                tell("test", item, status="skipped", text=why[2] if isinstance(why, tuple) else "expected to fail")
            else:
                tell("test", item, status="unreported")

        def pytest_sessionfinish(self, exitstatus):
            self.finished = exitstatus in (0, 1, 5)

    sys.path.insert(0, os.getcwd())  # as `python -m pytest` does, but only once pytest is the real one
    listener = Listener()
    pytest.main(plan.arguments, plugins=[listener])
    return listener.finished


def load(file):
    """Imports a file under the name that its packages give it."""
    folder, name = os.path.split(file[: -len(".py")])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = package + "." + name
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if getattr(sys.modules.get(name), "__file__", file) != file:
        del sys.modules[name]  # another folder has a file of this name
    return importlib.import_module(name)


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run_unittest(plan):
    places, tests = {}, []
    sys.path.insert(0, os.getcwd())
    for file in plan.files:
        try:
            found = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(load(file))))
        except unittest.SkipTest:
            continue
        except BaseException as error:
            plan.broken(file, error)
            continue
        places.update((id(test), (file, name_of(test))) for test in found)
        tests += found
    run_cases(plan, plan.choose(tests, lambda test: places[id(test)]), places)
    return True


def name_of(test):
    return "%s::%s" % (type(test).__name__, test._testMethodName) if test._testMethodName != "runTest" else test.id()


def run_django(plan):
    """Starts the project's own script. Django finds the tests and prepares the databases, and then hands the tests to us."""
    import runpy

    try:
        from django.test import SimpleTestCase, TestCase
        from django.test.runner import DiscoverRunner
    except ImportError:
        return plan.emit("unavailable", text="Django is not installed; add it to the project's dependencies")
    results = []

    def unloadable(module):
        """Imports a module again, as the loader keeps only the text of its error."""
        ending = os.sep + module.replace(".", os.sep) + ".py"
        try:
            importlib.import_module(module)
            raise ImportError("%s could not be imported at first" % module)
        except BaseException as error:
            plan.broken(next((file for file in plan.files if file.endswith(ending)), ""), error)

    class Runner:
        def __init__(self, *arguments, **options):
            pass

        def run(self, suite):
            places, tests = {}, []
            for test in flatten(suite):
                if isinstance(test, unittest.loader._FailedTest):
                    unloadable(test._testMethodName)
                elif type(test).__module__ != "unittest.loader":  # as stands for a module that skips itself
                    places[id(test)] = os.path.abspath(sys.modules[type(test).__module__].__file__), name_of(test)
                    tests.append(test)
            tests = plan.choose(tests, lambda test: places[id(test)])
            if plan.only:  # in Django's order of kinds, since the later ones empty the database
                tests.sort(key=lambda test: (not isinstance(test, TestCase), not isinstance(test, SimpleTestCase)))
            results.append(run_cases(plan, tests, places))
            return results[-1]

    def run_tests(self, *arguments, **options):
        self.test_runner, self.parallel, self.interactive = Runner, 0, False
        try:
            return original(self, *arguments, **options)
        except Exception as error:  # such as a failed system check, which the command would only print
            plan.broken("", error)
            sys.exit(1)

    original, DiscoverRunner.run_tests = DiscoverRunner.run_tests, run_tests
    os.chdir(plan.django)
    module = plan.arguments[0] == "-m"
    sys.argv[:] = plan.arguments[1:] if module else plan.arguments
    sys.path.insert(0, os.getcwd() if module else os.path.dirname(os.path.abspath(sys.argv[0])))
    try:
        if module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    except SystemExit as ended:
        return bool(results) and not ended.code  # we pass no failure on to Django, so any other code is the script's own
    except BaseException as error:
        return plan.broken("", error)
    return bool(results)


def run_cases(plan, tests, places):
    """Runs unittest's cases. places has the file and name of each, by its id."""
    if plan.canary and tests:
        canary = type("Checks", (unittest.TestCase,), {plan.canary: lambda self: must_fail()})(plan.canary)
        places[id(canary)] = places[id(tests[-1])][0], plan.canary
        tests.append(canary)

    def tell(kind, test, **fields):
        code = getattr(inspect.unwrap(getattr(type(test), test._testMethodName, None)), "__code__", None)
        file, name = places[id(test)]
        plan.emit(kind, file, name=name, line=code.co_firstlineno if code and code.co_filename == file else 0, **fields)

    def affected(test):
        """The test itself, or those whose class or module could not be set up or torn down."""
        if id(test) in places:
            return [test]
        owner = str(test).partition("(")[2].rstrip(")")
        return [t for t in tests if owner in (type(t).__module__, type(t).__module__ + "." + type(t).__qualname__)]

    class Listener(unittest.TestResult):
        def startTest(self, test):
            tell("start", test)

        def addSuccess(self, test):
            tell("test", test, status="passed")

        def addError(self, test, failure):
            for each in affected(test):
                tell("test", each, status="failed", **explain(failure[1]))

        addFailure = addError

        def addSubTest(self, test, subtest, failure):
            if failure:
                how = explain(failure[1])
                tell("test", test, status="failed", text=subtest._subDescription() + " " + how["text"], stack=how["stack"])

        def addSkip(self, test, reason):
            for each in affected(getattr(test, "test_case", test)):
                tell("test", each, status="skipped", text=str(reason))

        def addExpectedFailure(self, test, failure):
            self.addSkip(test, "expected to fail")

        def addUnexpectedSuccess(self, test):
            tell("test", test, status="failed", text="passed, though it is marked as an expected failure")

    for test in tests:
        tell("test", test, status="unreported")
    return unittest.TestSuite(tests).run(Listener())


def in_checkout(plan, file):
    file = os.path.realpath(file) + os.sep
    return bool(plan.origin) and file.startswith(plan.origin + os.sep) and not file.startswith(plan.root + os.sep) and "-packages" + os.sep not in file


def write_bytecode(plan):
    """Has Python keep what it compiles, though not for the packages that are borrowed from the user's checkout."""

    def under(folder, file):
        return os.path.realpath(file).startswith(folder + os.sep)

    def refuse(event, args):
        writes = event == "os.mkdir" or event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if writes and "__pycache__" in str(args[0]) and under(plan.origin, args[0]) and not under(plan.root, args[0]):
            raise PermissionError(args[0])

    if plan.origin and any(under(plan.origin, folder) for folder in sys.path):
        sys.addaudithook(refuse)
    sys.dont_write_bytecode = False


def start_coverage(plan):
    try:
        import coverage
    except ImportError:
        return plan.emit("note", text="Line coverage was not measured, as coverage.py is not installed.")
    if sys.version_info >= (3, 12):
        os.environ.setdefault("COVERAGE_CORE", "sysmon")  # it costs almost nothing, where tracing slows tests severalfold
    measure = coverage.Coverage(data_file=None, config_file=False, include=[file.replace("[", "?").replace("]", "?") for file in plan.cover])
    measure.set_option("run:disable_warnings", ["no-data-collected", "module-not-imported"])
    measure.start()
    return measure


def main():
    plan = Plan()
    sys.argv[:] = ["pytest" if plan.pytest else "unittest"]
    sys.path[:] = [folder for folder in sys.path if not in_checkout(plan, folder)]
    sys.path += [root for root in plan.roots if root not in sys.path]
    # Programs that the tests start may belong to another environment.
    os.environ["PYTHONPATH"] = os.pathsep.join(plan.roots + [p for p in [os.environ.get("PYTHONPATH")] if p])
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    if plan.compile:
        write_bytecode(plan)
    measure = start_coverage(plan) if plan.cover else None
    finished = (run_pytest if plan.pytest else run_django if plan.django else run_unittest)(plan)
    if measure:
        measure.stop()
        for file in plan.cover:
            try:
                _, lines, _, missed, _ = measure.analysis2(file)
            except Exception:
                continue  # it does not parse, which another gate says
            plan.emit("covered", file, ran=sorted(set(lines) - set(missed)), missed=missed)
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(file, str) and in_checkout(plan, file):
            plan.emit("unavailable", text="the tests imported %s from your checkout, not from the tree that is judged; "
                      "set the project up so that its own code is installed from the folder in which set-up runs" % name)
    if finished:
        plan.emit("end")
    sys.stdout.flush()
    os._exit(0)  # a thread that a test left behind must not keep the process alive


if __name__ == "__main__":
    main()
