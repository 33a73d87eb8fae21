// One run, as a state machine. The worker calls `step` with a message, runs the pending jobs, and calls it for a report.

const { $print: hostPrint, $end: hostEnd } = globalThis;
// Collection is not part of a run's record, so nothing may depend on it.
for (const name of ["$print", "$end", "WeakRef", "FinalizationRegistry"]) delete globalThis[name];

const EAGER_PRINTS = 200; // Later ones go to the host in batches, since each crossing is slow.

const open = new Map(); // By request id.
const failedCalls = new Map(); // The reply and the line behind each ToolError.
const unobserved = new Set(); // Errors of calls whose promise nothing has looked at.
const settled = new Map(); // The values of promises found inside the result.
let limits, failure, ending, thrown;
let unsent = [];
let count = 0;
let unprinted = [];
const printed = { calls: 0, lines: 0, characters: 0 };

class ToolError extends Error {
  get name() {
    return "ToolError";
  }
}

function lineOf(error) {
  const found = unguarded(() => /<input>:(\d+)/.exec(error?.stack));
  return found ? Number(found[1]) : undefined;
}

/** Ends the run. The script may catch what is thrown, but the host has stopped listening. */
function abort(kind, detail, line = lineOf(new Error())) {
  failure ??= { kind, detail, line };
  flush();
  hostEnd(stringify({ failure }));
  throw new Error("The run has ended.");
}

function fail(error) {
  const line = lineOf(error) ?? (thrown?.value === error ? thrown?.line : undefined);
  if (failedCalls.has(error)) failure ??= { kind: "reply", ...failedCalls.get(error) };
  else if (error instanceof TooDeep) failure ??= { kind: "depth", line };
  else if (isOutOfMemory(error)) failure ??= { kind: "memory", line };
  else failure ??= { kind: "script_error", detail: show(error, () => "[Promise]"), line };
}

function isOutOfMemory(error) {
  // With no room left for an error, the engine throws null.
  if (error === null) return thrown?.value !== null;
  return error instanceof InternalError && /out of memory|string too long/.test(error.message);
}

const notAwaited = () => abort("await");

function request(name, args, line, resolve, reject) {
  if (failure) abort();
  if (count >= limits.requests) abort("requests", undefined, line);
  args = [...args];
  while (args.length && args.at(-1) === undefined) args.pop();
  unsent.push([count, name, unguarded(() => plain(args, notAwaited, limits.depth)), line ?? null, {}]);
  open.set(count, { line, resolve, reject });
  return count++;
}

function callTool(name, args, line) {
  const { promise, resolve, reject } = Promise.withResolvers();
  let observed = false;
  let error;
  request(name, args, line, resolve, (reason) => {
    error = reason;
    if (!observed) unobserved.add(error);
    reject(error);
  });
  // Both `await` and `then` read this property, and the engine tells us of a lost rejection in no other way.
  return Object.defineProperty(promise, "constructor", {
    get() {
      observed = true;
      unobserved.delete(error);
      return Promise;
    },
  });
}

const $tc = {
  ...lookAhead,
  tool: (name, line) => (...args) => callTool(name, args, line ?? lineOf(new Error())),
  connector: (name) =>
    new Proxy({}, {
      get: (_, member) =>
        typeof member === "string" && !["then", "toJSON"].includes(member) ? $tc.tool(`${name}.${member}`) : undefined,
    }),
  either(variable, name, member, line) {
    try {
      const value = variable();
      if (member in Object(value) && typeof value[member] === "function") return value[member].bind(value);
    } catch {
      // The variable is not set yet, or belongs to another scope.
    }
    return $tc.tool(`${name}.${member}`, line);
  },
  same: (value) => value,
  floating(value) {
    if (!standIns.has(value) && value instanceof Promise) value.catch(fail);
    return value;
  },
  watched: (callback) =>
    function (...args) {
      return $tc.floating(callback.apply(this, args));
    },
  thrown(line, value) {
    thrown = { line, value };
    return value;
  },
};

// Reading anything else from a promise is a missing `await`, and would otherwise give undefined.
const readers = new Set(["toString", "valueOf", Symbol.toPrimitive, Symbol.iterator]);
Object.setPrototypeOf(Promise.prototype, new Proxy({}, {
  get: (target, key) => (readers.has(key) || (typeof key === "string" && !(key in target)) ? notAwaited() : target[key]),
}));

// The run does not wait for the losers of a race.
for (const name of ["race", "any"]) {
  const original = Promise[name];
  Promise[name] = (promises) => original.call(Promise, promises).finally(() => open.forEach((each) => (each.lost = true)));
}

function flush() {
  if (unprinted.length) hostPrint(unprinted.join("\n"));
  unprinted = [];
}

function print(...args) {
  const text = args.length ? unguarded(() => format(args, notAwaited)) : "";
  const lines = unguarded(() => text.split("\n").length);
  printed.characters += text.length + 1;
  if (printed.characters > limits.printed || (printed.lines += lines) > limits.lines) abort("output");
  unprinted.push(text);
  if (++printed.calls <= EAGER_PRINTS || unprinted.length >= EAGER_PRINTS) flush();
}

const timers = new Map(); // The id of each timer's request.
let timerCount = 0;

function schedule(timer, callback, milliseconds, args, repeats) {
  const ring = () => {
    if (repeats) schedule(timer, callback, milliseconds, args, true);
    Promise.resolve().then(() => callback(...args)).catch(fail);
  };
  timers.set(timer, request("sleep", [Math.max(0, Number(milliseconds) || 0) / 1000], lineOf(new Error()), ring, fail));
  return timer;
}

function clearTimer(timer) {
  open.delete(timers.get(timer));
  timers.delete(timer);
}

Object.assign(globalThis, {
  ToolError,
  console: Object.fromEntries(
    ["log", "info", "warn", "error", "debug", "dir", "table", "trace", "group", "count"].map((name) => [name, print]),
  ),
  setTimeout: (callback, milliseconds, ...args) => schedule(++timerCount, callback, milliseconds, args, false),
  setInterval: (callback, milliseconds, ...args) => schedule(++timerCount, callback, milliseconds, args, true),
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
});
Object.assign(console, { groupEnd() {}, time() {}, timeEnd() {}, assert: (ok, ...args) => ok || print(...args) });

/** A 32-bit small fast counter generator (sfc32), keyed by the digits of the seed. */
function seedRandom(seed) {
  let [a, b, c, counter] = [1, 2, 3, 1];
  const next = () => {
    const value = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + value) | 0;
    return value >>> 0;
  };
  for (const digit of seed.padEnd(seed.length + 12)) {
    a ^= digit.charCodeAt(0);
    next();
  }
  Math.random = () => (next() * 2 ** 21 + (next() >>> 11)) / 2 ** 53;
}

async function runScript(script) {
  let value = await script($tc);
  if (typeof value === "function" && !standIns.has(value)) value = await value(input);
  for (;;) {
    const found = [];
    const known = (promise) => (settled.has(promise) ? settled.get(promise) : void found.push(promise));
    const result = unguarded(() => plain(value, known, limits.depth)) ?? null;
    if (!found.length) return { result };
    (await Promise.all(found)).forEach((each, index) => settled.set(found[index], each));
  }
}

function begin(message) {
  ({ limits, zones } = message);
  globalThis.input = message.input;
  seedRandom(message.seed);
  let script;
  try {
    script = (0, eval)(`(async function ($tc) {${message.code}\n})`);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    failure = { kind: "syntax_error", detail: String(error), line: lineOf(error) };
    return;
  }
  runScript(script).then((outcome) => (ending = outcome)).catch(fail);
}

function deliver([id, value, reply, number]) {
  const waiter = open.get(id);
  if (!waiter) return;
  open.delete(id);
  if (number !== null) guardBuiltIns();
  if (reply === null) return waiter.resolve(number === null ? value : standIn([number]));
  const error = Object.assign(new ToolError(reply.message), reply);
  failedCalls.set(error, { detail: reply, line: waiter.line });
  waiter.reject(error);
}

function report() {
  flush();
  const requests = unsent.filter(([id]) => open.has(id));
  unsent = [];
  if (!failure && ending && !requests.some(([, name]) => name !== "sleep") && open.values().every((each) => each.lost)) {
    unobserved.forEach(fail);
    if (!failure) return ending;
  }
  if (!open.size) failure ??= { kind: "script_error", detail: "The script waits for a promise that nothing will settle." };
  return failure ? { failure } : { requests };
}

return function step(text) {
  if (text === undefined) return stringify(report());
  try {
    const message = parse(text);
    if (message.replies) message.replies.forEach(deliver);
    else begin(message);
  } catch (error) {
    fail(error);
  }
};
