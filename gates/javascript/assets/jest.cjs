const { broken, emit, named } = require("./events.cjs");

/** Jest gives a failure as text: the message, and then the stack. */
function failure(printed) {
  const stack = String(printed);
  const text = stack.split(/\n\s+at /)[0].replace(/^\s*● Test suite failed to run\s*/, "").replace(/^Error: /, "");
  const syntax = stack.match(/SyntaxError: .*/);
  return { text: (syntax?.[0] ?? text).slice(0, 4000), stack: stack.slice(-20000) };
}

module.exports = class {
  onTestResult(test, result) {
    emit("file", test.path);
    if (result.testExecError && !/must contain at least one test/.test(result.testExecError.message)) {
      broken(test.path, failure(result.failureMessage ?? result.testExecError.stack));
    }
    for (const each of result.testResults) {
      let outcome = { status: ["passed", "failed"].includes(each.status) ? each.status : "skipped" };
      if (each.status === "failed") outcome = { ...outcome, ...failure(each.failureMessages[0]) };
      if (each.status === "passed" && each.failing) outcome = { status: "skipped", text: "expected to fail" };
      emit("test", test.path, { name: named([...each.ancestorTitles, each.title]), line: each.location?.line, ...outcome });
    }
  }

  onRunComplete() {
    emit("end");
  }
};
