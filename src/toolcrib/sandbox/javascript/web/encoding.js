// TextEncoder and TextDecoder, for UTF-8, UTF-16 and Windows-1252.

const UNITS_AT_ONCE = 8192;
const ENCODING_LABELS = {
  "utf-8": /^(utf-?8|unicode-?1-?1-?utf-?8|(x-)?unicode20utf8)$/,
  "utf-16le": /^(utf-16(le)?|ucs-2|unicode)$/,
  "utf-16be": /^utf-16be$/,
  // The web reads all of these as Windows-1252.
  "windows-1252": /^(latin1|l1|(us-)?ascii|iso[-_]?8859-1|windows-1252|cp1252)$/,
};
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

// Over bytes as characters: the start of a sequence that lacks only its last byte, and any start of one.
const OF_THREE = "\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f]";
const OF_FOUR = "\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f]";
const ALMOST_WHOLE = `[\xc2-\xdf]|${OF_THREE}|(?:${OF_FOUR})[\x80-\xbf]`;
const UNFINISHED = `(?:${OF_FOUR})[\x80-\xbf]?|${OF_THREE}|[\xc2-\xf4]`;
const UTF8_SEQUENCE = new RegExp(`((?:${ALMOST_WHOLE})[\x80-\xbf])|${UNFINISHED}|[\x80-\xff]`, "g");
const UNFINISHED_END = new RegExp(`(?:${UNFINISHED})$`);

function fromUnits(units) {
  const pieces = [];
  for (let start = 0; start < units.length; start += UNITS_AT_ONCE) {
    pieces.push(String.fromCharCode.apply(null, units.subarray(start, start + UNITS_AT_ONCE)));
  }
  return pieces.join("");
}

function utf8Of(text) {
  const characters = unescape(encodeURIComponent(text));
  const bytes = new Uint8Array(characters.length);
  for (let position = 0; position < bytes.length; position++) bytes[position] = characters.charCodeAt(position);
  return bytes;
}

function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer || source instanceof SharedArrayBuffer) return new Uint8Array(source);
  throw coded(new TypeError("decode needs bytes, as in `new Uint8Array(numbers)`."), "ERR_INVALID_ARG_TYPE");
}

/** Each decoder gives its text, and whether the bytes were sound. */
function decodeUtf8(bytes) {
  const characters = fromUnits(bytes);
  try {
    return [decodeURIComponent(escape(characters)), true];
  } catch (error) {
    if (!(error instanceof URIError)) throw error;
    return [
      characters.replace(UTF8_SEQUENCE, (_, whole) => (whole ? decodeURIComponent(escape(whole)) : "\ufffd")),
      false,
    ];
  }
}

function decodeUtf16(bytes, isLittleEndian) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let text = fromUnits(new Uint16Array(bytes.length >> 1).map((_, unit) => view.getUint16(2 * unit, isLittleEndian)));
  // Half a unit is one fault with the lead surrogate before it, if there is one.
  if (bytes.length % 2 && !/[\ud800-\udbff]/.test(text.slice(-1))) text += "\ud800";
  return [text.toWellFormed(), text.isWellFormed()];
}

const decodeWindows1252 = (bytes) => [
  fromUnits(bytes).replace(/[\x80-\x9f]/g, (control) => WINDOWS_1252[control.charCodeAt(0) - 0x80]),
  true,
];

/** How many bytes at the end belong to a character that the next chunk may finish. */
function unfinishedBytes(bytes, encoding) {
  if (encoding === "windows-1252") return 0;
  if (encoding === "utf-8") return UNFINISHED_END.exec(fromUnits(bytes.subarray(-3)))?.[0].length ?? 0;
  const odd = bytes.length % 2;
  const high = bytes[bytes.length - odd - (encoding === "utf-16le" ? 1 : 2)];
  return odd + (high >= 0xd8 && high <= 0xdb ? 2 : 0);
}

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return utf8Of(scalarText(text));
  }

  encodeInto(text, target) {
    if (typeof text !== "string" || !(target instanceof Uint8Array)) {
      throw coded(new TypeError("encodeInto needs a string and a Uint8Array."), "ERR_INVALID_ARG_TYPE");
    }
    const bytes = utf8Of(text.slice(0, target.length + 1).toWellFormed());
    let written = Math.min(bytes.length, target.length);
    while (bytes[written] >> 6 === 0b10) written--;
    target.set(bytes.subarray(0, written));
    return { read: decodeUtf8(bytes.subarray(0, written))[0].length, written };
  }
}

class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  #held = new Uint8Array();
  #begun = false;

  constructor(label = "utf-8", options = undefined) {
    const name = `${label}`.replace(/^[\t\n\f\r ]+|[\t\n\f\r ]+$/g, "").toLowerCase();
    this.#encoding = Object.keys(ENCODING_LABELS).find((encoding) => ENCODING_LABELS[encoding].test(name));
    if (!this.#encoding) {
      const message = `The sandbox cannot decode ${label}. Use utf-8, utf-16le, utf-16be or latin1, or send Python.`;
      throw coded(new RangeError(message), "ERR_ENCODING_NOT_SUPPORTED");
    }
    [this.#fatal, this.#ignoreBOM] = [Boolean(options?.fatal), Boolean(options?.ignoreBOM)];
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  decode(source = new Uint8Array(), options = undefined) {
    const [encoding, chunk, goesOn] = [this.#encoding, bytesOf(source), Boolean(options?.stream)];
    const bytes = new Uint8Array(this.#held.length + chunk.length);
    bytes.set(this.#held);
    bytes.set(chunk, this.#held.length);
    const end = bytes.length - (goesOn ? unfinishedBytes(bytes, encoding) : 0);
    const decoder = { "utf-8": decodeUtf8, "windows-1252": decodeWindows1252 }[encoding] ?? decodeUtf16;
    const [text, isSound] = decoder(bytes.subarray(0, end), encoding === "utf-16le");
    const hasMark = !this.#begun && !this.#ignoreBOM && text[0] === "\ufeff";
    [this.#held, this.#begun] = [bytes.slice(end), goesOn && (this.#begun || text !== "")];
    if (this.#fatal && !isSound) {
      const message = `The encoded data was not valid for encoding ${encoding}`;
      throw coded(new TypeError(message), "ERR_ENCODING_INVALID_ENCODED_DATA");
    }
    return hasMark ? text.slice(1) : text;
  }
}

[TextEncoder, TextDecoder].forEach(expose);
