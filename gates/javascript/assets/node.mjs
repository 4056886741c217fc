import { createRequire } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const { broken, emit, explain, named } = createRequire(import.meta.url)("./events.cjs");

export default async function* (source) {
  const path = [];
  const printed = new Map();
  for await (const { type, data } of source) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : data?.file && resolve(data.file);
    if (type === "test:stderr") printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-20000));
    if (type === "test:start") path.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    emit("file", file);
    const error = data.details.error;
    const how = type === "test:fail" ? explain(error.cause ?? error) : {};
    if (data.nesting === 0 && resolve(data.name) === file) {
      // The file itself, which Node reports when it has no tests or its process failed.
      const stack = printed.get(file) ?? "";
      if (error) broken(file, { text: stack.match(/^\w*Error\b.*/m)?.[0] ?? `${how.text}: the test process ended early`, stack });
    } else if (data.details.type === "suite") {
      if (error && !["subtestsFailed", "cancelledByParent"].includes(error.failureType)) broken(file, how);
    } else {
      const skipped = data.skip !== undefined || data.todo !== undefined;
      const name = named([...path.slice(0, data.nesting), data.name]);
      emit("test", file, { name, line: data.line, ...(skipped ? { status: "skipped" } : { status: error ? "failed" : "passed", ...how }) });
    }
  }
  emit("end");
}
