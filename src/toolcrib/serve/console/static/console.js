// Keeps pages current and makes them quicker to use. Every page works without it.
// It never builds markup from text: what it inserts was rendered, and escaped, by the server.

const POLL_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 90;
const TITLE = document.title;
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const announce = (text) => ($("#announcer").textContent = text);

async function get(url, signal) {
  const response = await fetch(url, { signal });
  if (!response.ok) throw response;
  return response;
}

async function getPage(url, signal) {
  const page = new DOMParser().parseFromString(await (await get(url, signal)).text(), "text/html");
  showTimes(page);
  return page;
}

function showTrouble(error) {
  const text = !error ? ""
    : error.status === 401 ? "Your login has ended. Reload the page to log in again."
    : error.status ? `The console answered with error ${error.status}, so this page may be out of date.`
    : "The console cannot be reached, so this page may be out of date. Check that it is running.";
  if ($("#trouble").textContent !== text) $("#trouble").textContent = text;
}

// Times

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

function showTimes(root) {
  for (const time of $$("time", root)) {
    const moment = new Date(time.dateTime);
    const seconds = (moment - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const text = "clock" in time.dataset ? moment.toLocaleTimeString()
      : unit ? relative.format(Math.round(seconds / size), unit) : "just now";
    if (time.textContent !== text) time.textContent = text;
    time.title = moment.toLocaleString();
  }
}

// Lists that follow their filters

let loading;

async function loadResults(url) {
  loading?.abort();
  loading = new AbortController();
  try {
    const fresh = $("#results", await getPage(url, loading.signal));
    if (!fresh.isEqualNode($("#results"))) $("#results").replaceWith(fresh);
    history.replaceState(null, "", url);
    return fresh.dataset.said;
  } catch (error) {
    if (error.name !== "AbortError") showTrouble(error);
  }
}

function searchAsTyped(form) {
  let timer;
  const search = async () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    announce(await loadResults(form.action + (query.size ? `?${query}` : "")));
  };
  for (const type of ["input", "submit"]) {
    form.addEventListener(type, (event) => {
      event.preventDefault();
      clearTimeout(timer);
      timer = setTimeout(search, TYPING_MILLISECONDS);
    });
  }
}

// Approvals

// New requests go to the end, and one that was decided elsewhere is only dimmed while the pointer is near.
// Otherwise another call's button could slide under a click.
async function refreshQueue(queue) {
  const page = await getPage("/approvals");
  const fresh = new Map($$("#queue > section", page).map((section) => [section.dataset.key, section]));
  for (const section of queue.children) section.inert = !fresh.delete(section.dataset.key);
  queue.append(...fresh.values());
  $("#unseen").replaceWith($("#unseen", page));
}

function notify(call) {
  announce(`${call.path} waits for approval.`);
  if (document.hasFocus() || window.Notification?.permission !== "granted") return;
  const notice = new Notification("A call waits for you", { body: call.path, tag: call.id });
  notice.onclick = () => {
    window.focus();
    if (!$("#queue")) location.assign("/approvals");
  };
}

let known;

async function followApprovals() {
  const { waiting } = await (await get("/approvals/json")).json();
  const ids = waiting.map((call) => call.id);
  Object.assign($("#waiting-count"), { textContent: ids.length, hidden: !ids.length });
  document.title = ids.length ? `(${ids.length}) ${TITLE}` : TITLE;
  const arrived = known && waiting.find((call) => !known.includes(call.id));
  const queue = $("#queue");
  if (queue && ids.join(" ") !== (known?.join(" ") ?? queue.dataset.calls)) await refreshQueue(queue);
  if (queue && !queue.matches(":hover")) $$(":scope > [inert]", queue).forEach((section) => section.remove());
  known = ids;
  if (arrived) notify(arrived);
}

function offerNotifications(button) {
  button.hidden = window.Notification?.permission !== "default";
  button.addEventListener("click", async () => (button.hidden = (await Notification.requestPermission()) !== "default"));
}

// Runs

async function followRuns() {
  if (document.hidden || $("form[aria-busy], form[data-live]:focus-within, #results:is(:hover, :focus-within)")) return;
  if ($("[data-follow]")) await loadResults(location.href);
  const watched = $("[data-watch]")?.dataset.watch;
  if (watched && watched !== (await (await get(`${location.pathname}/status`)).json()).status) location.reload();
}

async function poll() {
  for (;;) {
    const began = performance.now();
    await followApprovals().then(followRuns).then(() => showTrouble(), showTrouble);
    showTimes(document);
    const pause = Math.min(Math.max(POLL_MILLISECONDS, 4 * (performance.now() - began)), 10 * POLL_MILLISECONDS);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// Keys, clicks and forms

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "/" && !target.matches("input, textarea, select") && $("[type=search]")) {
    $("[type=search]").select();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit();
  } else if ((key === "ArrowDown" || key === "ArrowUp") && target.matches("[type=search], #results .path")) {
    const stops = $$("[type=search], #results .path");
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    announce((target.textContent = "Copied"));
    setTimeout(() => (target.textContent = "Copy"), 2000);
  } catch {
    announce("The command is selected. Copy it with the keyboard."); // Plain HTTP has no clipboard off loopback.
  }
});

// A double click must not call a tool twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => $$("form").forEach((form) => (form.ariaBusy = null)));

// A reload must neither send a form again nor repeat its notice.
if ($("main").dataset.method === "POST" || new URLSearchParams(location.search).has("did")) {
  history.replaceState(null, "", location.pathname);
}
$$("form[data-live]").forEach(searchAsTyped);
$$("#notify").forEach(offerNotifications);
showTimes(document);
poll();
