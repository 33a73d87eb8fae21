// Intl.DateTimeFormat, and toLocaleString and its siblings for dates.

let zones = {}; // The periods of each time zone that the script names.

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const IN_DIGITS = ["numeric", "2-digit"];
const IN_WORDS = ["long", "short", "narrow"];
const DATE_FIELDS = { weekday: IN_WORDS, year: IN_DIGITS, month: [...IN_DIGITS, ...IN_WORDS], day: IN_DIGITS };
const TIME_FIELDS = { hour: IN_DIGITS, minute: IN_DIGITS, second: IN_DIGITS };
const ALL_FIELDS = { ...DATE_FIELDS, ...TIME_FIELDS };
const USUAL_DATE = { year: "numeric", month: "numeric", day: "numeric" };
const USUAL_TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
// Each of the other sets of fields has a pattern of its own in each locale.
const DATE_SHAPES = /^(|weekday|year|day|(year )?month|(weekday )?(year )?month day)$/;
const TIME_SHAPES = /^(|hour|minute|second|(hour )?minute second|hour minute)$/;
const ZONE_TABLE_END = Date.UTC(2070, 0);
// Node names a zone as the database does from 2017 on, and these all along.
const ZONE_NAMES_START = Date.UTC(2017, 0);
const STEADY_ZONES = /New_York|Chicago|Denver|Phoenix|Los_Angeles|Toronto|Paris|Berlin|Tokyo|Shanghai|Kolkata|Sydney/;
const AMERICAN_ZONES = {
  AST: -4,
  ADT: -3,
  EST: -5,
  EDT: -4,
  CST: -6,
  CDT: -5,
  MST: -7,
  MDT: -6,
  PST: -8,
  PDT: -7,
  AKST: -9,
  AKDT: -8,
};
const NAMED_ZONES = {
  US: { ...AMERICAN_ZONES, HST: -10, GMT: 0 },
  CA: { ...AMERICAN_ZONES, HST: -10, GMT: 0, NST: -3.5, NDT: -2.5 },
  GB: { GMT: 0, BST: 1, WET: 0, WEST: 1, CET: 1, CEST: 2, EET: 2, EEST: 3 },
};
const ODDLY_NAMED_ZONES = new RegExp(
  "^[^/]*$|Etc/G|Adak|Atka|Aleutian|Miquelon|Dawson|Whitehorse|Yukon|Juarez|Chihuahua|Mazatlan|BajaSur|Hermosillo|" +
    "Casablanca|El_Aaiun|Dubai|Muscat|Guernsey|Jersey|Isle_of_Man",
);

const twoDigits = (number) => String(number % 100).padStart(2, "0");
const inDigits = (number, width, padded) =>
  width && (padded || width === "2-digit" ? twoDigits(number) : String(number));
const inWords = (name, width) => width && name.slice(0, { short: 3, narrow: 1 }[width]);
const joined = (parts, separator) => parts.filter(Boolean).join(separator);

function datePart(date, place, { weekday, year, month, day }) {
  const w = inWords(WEEKDAYS[date.getUTCDay()], weekday);
  const y = inDigits(date.getUTCFullYear(), year);
  const afterWeekday = place === "GB" && !year ? " " : ", ";
  if (IN_WORDS.includes(month)) {
    const isSept = place === "GB" && month === "short" && date.getUTCMonth() === 8;
    const [m, d] = [isSept ? "Sept" : inWords(MONTHS[date.getUTCMonth()], month), inDigits(date.getUTCDate(), day)];
    const text = place === "GB" ? joined([d, m, y], " ") : joined([joined([m, d], " "), y], d ? ", " : " ");
    return joined([w, text], afterWeekday);
  }
  const padded = place !== "US" && month && (day ? weekday || day === month : year);
  const [m, d] = [inDigits(date.getUTCMonth() + 1, month, padded), inDigits(date.getUTCDate(), day, padded)];
  return joined(
    [w, joined({ US: [m, d, y], GB: [d, m, y], CA: [y, m, d] }[place], place === "CA" ? "-" : "/")],
    afterWeekday,
  );
}

/** On a 24-hour clock a numeric hour gets a leading zero, except in some British patterns. */
function padsHour(place, { weekday, day, minute, second, timeZoneName }) {
  if (place !== "GB") return true;
  if (timeZoneName) return !second;
  return minute !== "2-digit" || second === "numeric" || Boolean(weekday && !day);
}

function timePart(date, place, options) {
  const { hour, minute, second, hour12 = place !== "GB" } = options;
  const [hours, minutes, seconds] = [date.getUTCHours(), date.getUTCMinutes(), date.getUTCSeconds()];
  if (!hour && !(minute && second)) return minute ? String(minutes) : second && String(seconds);
  const h = inDigits(hour12 ? hours % 12 || 12 : hours, hour, !hour12 && padsHour(place, options));
  const half = { US: ["AM", "PM"], GB: ["am", "pm"], CA: ["a.m.", "p.m."] }[place][Number(hours >= 12)];
  return joined(
    [joined([h, minute && twoDigits(minutes), second && twoDigits(seconds)], ":"), hour && hour12 && half],
    " ",
  );
}

const isUtc = (timeZone) => /^(Etc\/)?UTC$/i.test(timeZone);

/** Its offset from UTC in seconds, and the database's abbreviation. */
function periodAt(time, timeZone) {
  if (isUtc(timeZone)) return [0, "UTC"];
  if (time < 0 || time >= ZONE_TABLE_END) lacking("a time zone before 1970 or from 2070 on");
  return zones[timeZone].findLast(([start]) => start * 1000 <= time).slice(1);
}

/** A locale names the zones near it, and gives the others as offsets. */
function zoneName(time, place, timeZone) {
  if (isUtc(timeZone)) return "UTC";
  const [offset, abbreviation] = periodAt(time, timeZone);
  const isNamed = NAMED_ZONES[place][abbreviation] === offset / 3600;
  const isKnown = STEADY_ZONES.test(timeZone) || (time >= ZONE_NAMES_START && !ODDLY_NAMED_ZONES.test(timeZone));
  if (!isKnown || !(isNamed || offset)) {
    lacking(`the name of ${timeZone} at that time`);
  }
  if (isNamed) return abbreviation;
  const minutes = Math.abs(offset) / 60;
  return `GMT${offset < 0 ? "-" : "+"}${joined([String(Math.floor(minutes / 60)), minutes % 60 && twoDigits(minutes % 60)], ":")}`;
}

function checkFields(options, hour12) {
  const shapeOf = (fields) =>
    Object.keys(fields)
      .filter((field) => options[field])
      .join(" ");
  const [date, time] = [shapeOf(DATE_FIELDS), shapeOf(TIME_FIELDS)];
  const isCombined = Boolean(options.timeZoneName || (date && time));
  const hourCombines = hour12 || (options.day && !options.timeZoneName);
  const combines = time === "hour" ? hourCombines : time ? time.startsWith("hour") : options.day;
  if (!DATE_SHAPES.test(date) || !TIME_SHAPES.test(time) || (isCombined && !combines)) {
    lacking(`only these fields: ${joined([date, time, options.timeZoneName && "timeZoneName"], " ")}`);
  }
}

/** `usual` holds the fields that are shown unless one of `deciding` is asked for. */
function dateFormat(locales, given = {}, usual = USUAL_DATE, deciding = ALL_FIELDS) {
  const { weekday, year, month, day, hour, minute, second, hour12, timeZone = "UTC", timeZoneName, ...others } = given;
  refuseOthers(others);
  for (const field in ALL_FIELDS) checkChoice(field, given[field], ALL_FIELDS[field]);
  checkChoice("timeZoneName", timeZoneName, ["short"]);
  if (!isUtc(timeZone) && !Object.hasOwn(zones, timeZone)) {
    throw new RangeError(`Unknown time zone ${timeZone}. Write its IANA name in the script, as in "Europe/Paris".`);
  }
  const place = region(locales);
  const options = { ...given, ...(Object.keys(deciding).some((field) => given[field]) ? {} : usual) };
  checkFields(options, hour12 ?? place !== "GB");
  const isWeekdayAlone = options.weekday && !options.day;
  const between = options.month === "long" ? " at " : isWeekdayAlone && !timeZoneName ? " " : ", ";
  return (moment = Date.now()) => {
    const time = new Date(Number(moment)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const local = new Date(time + periodAt(time, timeZone)[0] * 1000);
    if (local.getUTCFullYear() < 1) lacking("a year before 1");
    const clock = joined([timePart(local, place, options), timeZoneName && zoneName(time, place, timeZone)], " ");
    return joined([datePart(local, place, options), clock], between);
  };
}

defineIntl("DateTimeFormat", "format", dateFormat);
for (const [name, usual, deciding] of [
  ["toLocaleString", { ...USUAL_DATE, ...USUAL_TIME }, ALL_FIELDS],
  ["toLocaleDateString", USUAL_DATE, DATE_FIELDS],
  ["toLocaleTimeString", USUAL_TIME, TIME_FIELDS],
]) {
  defineHidden(Date.prototype, name, function (locales, options) {
    return Number.isNaN(this.getTime())
      ? "Invalid Date"
      : dateFormat(locales, options, usual, deciding)(this.getTime());
  });
}
