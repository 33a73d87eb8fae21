// `crypto` and `performance`, on the run's own seed and clock. A paused run replays only if each draws as it did.

const MAX_RANDOM_BYTES = 65_536;

const randomBelow = (limit) => Math.floor(Math.random() * limit);

globalThis.performance = { timeOrigin: 0, now: () => Date.now() };

globalThis.crypto = {
  randomUUID: () =>
    "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) =>
      (mark === "x" ? randomBelow(16) : 8 + randomBelow(4)).toString(16),
    ),
  getRandomValues(array) {
    const kind = ArrayBuffer.isView(array) ? array[Symbol.toStringTag] : "";
    if (!/int/i.test(kind)) throw new DOMException("getRandomValues needs an array of integers.", "TypeMismatchError");
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw new DOMException("getRandomValues fills at most 65,536 bytes.", "QuotaExceededError");
    }
    const words = kind.startsWith("Big") ? new Uint32Array(array.buffer, array.byteOffset, 2 * array.length) : array;
    const limit = kind === "Uint8ClampedArray" ? 256 : 2 ** 32;
    words.set(words.map(() => randomBelow(limit)));
    return array;
  },
};
