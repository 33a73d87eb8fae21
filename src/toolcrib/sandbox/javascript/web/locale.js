// English formats, in place of QuickJS's, which ignore their arguments. What is missing here throws.

globalThis.Intl = {};

function firstLocale(locales) {
  const [locale = "en"] = [locales].flat();
  if (typeof locale !== "string") throw new TypeError('A locale is a string, such as "en-US". Options come after it.');
  return locale;
}

function region(locales) {
  const locale = firstLocale(locales);
  const found = /^(?:default|en(?:-(US|GB|CA))?)$/i.exec(locale);
  if (!found) throw new RangeError(`The sandbox has no locale ${locale}. Use en-US, en-GB or en-CA.`);
  return found[1]?.toUpperCase() ?? "US";
}

function lacking(what) {
  throw new RangeError(`The sandbox has no format with ${what}. Build the text yourself.`);
}

function refuseOthers(others) {
  for (const [option, value] of Object.entries(others))
    if (value !== undefined) lacking(`${option}: ${stringify(value)}`);
}

function checkChoice(option, value, choices) {
  if (value !== undefined && !choices.includes(value)) lacking(`${option}: ${stringify(value)}`);
}

/** `build` checks the arguments and gives the object's one method. It may be called with or without `new`. */
function defineIntl(name, method, build) {
  const type = function (locales, options) {
    return Object.create(type.prototype, { [method]: { value: build(locales, options) } });
  };
  defineHidden(Intl, name, type);
}

// QuickJS passes no arguments on to the items.
for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  defineHidden(prototype, "toLocaleString", function (locales, options) {
    return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
  });
}

for (const direction of ["Upper", "Lower"]) {
  defineHidden(String.prototype, `toLocale${direction}Case`, function (locales) {
    const locale = firstLocale(locales);
    if (/^(az|el|lt|tr)\b/i.test(locale))
      throw new RangeError(`The sandbox has no letter case for the locale ${locale}.`);
    return `${this}`[`to${direction}Case`]();
  });
}
