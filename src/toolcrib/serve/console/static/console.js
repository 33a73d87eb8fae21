// Keeps pages current and makes them quicker to use. Every page works without it.
// It never builds markup from text: what it inserts was rendered, and escaped, by the server.

const POLL_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 90;
const GUARD_MILLISECONDS = 700;
const TITLE = document.title;
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const announce = (text) => ($("#announcer").textContent = text);

async function get(url, signal) {
  const response = await fetch(url, { signal });
  if (!response.ok) throw response;
  return response;
}

async function pageOf(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showTimes(page);
  return page;
}

const getPage = async (url, signal) => pageOf(await get(url, signal));

function showTrouble(text) {
  if ($("#trouble").textContent !== text) $("#trouble").textContent = text;
}

function showError(error) {
  showTrouble(
    error.status === 401 ? "Your login has ended. Reload the page to log in again."
    : error.status ? `The console answered with error ${error.status}, so this page may be out of date.`
    : "The console cannot be reached, so this page may be out of date. Check that it is running.",
  );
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
    if (error.name !== "AbortError") showError(error);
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

// No button may come to mean something else under a pointer. So a card is never moved, resized or taken away while its
// page is in view, and new ones go to the end. What a card's buttons stand for grows only by the person's own hand.

const ticks = (card) => $$(".tick input", card);
const buttonOf = (card, decision) => $(`button[value="${decision}"]`, card);
let decisionsSent = 0;

function labelButtons(card) {
  const all = ticks(card).length;
  const ticked = ticks(card).filter((tick) => tick.checked && !tick.disabled).length;
  for (const button of $$("button[name=decision]:not([value=withdraw])", card)) {
    button.disabled = !ticked || (button.value !== "deny" && "refused" in card.dataset);
    $$("span", button).forEach((which) => (which.textContent = all < 2 || !ticked ? "" : ticked === all ? ` all ${all}` : ` ${ticked}`));
  }
}

const guard = (button) => button.animate({ pointerEvents: ["none", "none"] }, GUARD_MILLISECONDS);

function update(card, fresh, { own = false } = {}) {
  const focused = card.contains(document.activeElement) && document.activeElement;
  const parts = new Map($$("[data-part]", fresh).map((part) => [part.dataset.part, part]));
  for (const part of $$("[data-part]", card)) {
    const now = parts.get(part.dataset.part) ?? parts.get("other");
    if (part.dataset.part !== "problem") {
      part.className = now.className;
      part.replaceChildren(...now.cloneNode(true).childNodes);
    } else if (own && now.firstElementChild) {
      part.replaceWith(now);
    } else if (own) {
      part.classList.add("invisible");
    }
  }
  const freshTicks = ticks(fresh);
  ticks(card).forEach((tick, index) => {
    const now = freshTicks[index] ?? { disabled: true, checked: tick.checked };
    if (now.disabled) tick.checked = now.checked;
    else if (tick.disabled) tick.checked = own || freshTicks.length === 1;
    tick.disabled = now.disabled;
  });
  for (const name of ["version", "refused", "waits"]) {
    if (name in fresh.dataset) card.dataset[name] = fresh.dataset[name];
    else delete card.dataset[name];
  }
  $$("[value=withdraw]", card).forEach((button) => (button.disabled = buttonOf(fresh, "withdraw")?.disabled ?? true));
  const stoodFor = buttonOf(card, "approve")?.textContent;
  labelButtons(card);
  // They now stand for fewer steps than were read, which the second half of a double tap must not settle for.
  if (stoodFor !== buttonOf(card, "approve")?.textContent) $$(".guarded:enabled", card).forEach(guard);
  if (focused?.disabled) $(".status", card).focus({ preventScroll: true });
}

async function decide(card, form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  decisionsSent += 1;
  try {
    const page = await pageOf(await fetch(form.action, { method: "POST", body }));
    const fresh = $(`.request[data-key="${card.dataset.key}"]`, page);
    if (fresh) {
      update(card, fresh, { own: true });
      announce($(".status", card).textContent);
    } else {
      const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
      notice.textContent = $("[role=alert]", page)?.textContent ?? "Nothing was decided, as your login has ended. Log in again.";
      Object.assign($(".problem", card), { className: "problem" }).replaceChildren(notice);
    }
  } catch (error) {
    showError(error);
  } finally {
    decisionsSent += 1;
    form.ariaBusy = null;
    pollNow();
  }
}

async function followQueue(queue, listed) {
  const fetchCard = async (key) => $(".request", await getPage(`/approvals/${key}`));
  const live = new Map(listed.map((each) => [each.key, each]));
  for (const card of [...queue.children]) {
    const { key, version } = card.dataset;
    if (version !== "over" && version !== live.get(key)?.version && !$("[aria-busy]", card)) {
      const sent = decisionsSent;
      const fresh = await fetchCard(key);
      if (sent === decisionsSent) update(card, fresh);
    }
    live.delete(key);
    if (document.hidden && card.dataset.version === "over") card.remove();
  }
  const { run } = queue.dataset;
  for (const { key, onPage } of live.values()) {
    if (run ? !key.startsWith(run) : !onPage) continue;
    const card = await fetchCard(key);
    card.classList.add("arrived");
    queue.append(card);
  }
  for (const row of $$("[data-decided]")) row.classList.toggle("invisible", live.get(row.dataset.decided)?.version !== row.dataset.version);
  if (run) return;
  $("#unseen").hidden = ![...live.values()].some((each) => each.waits && !each.onPage);
  $("#tidy").classList.toggle("invisible", !$(".request:not([data-waits])"));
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
  const { waiting, cards, trouble } = await (await get("/approvals/json")).json();
  const ids = waiting.map((call) => call.id);
  Object.assign($("#waiting-count"), { textContent: ids.length, hidden: !ids.length });
  document.title = ids.length ? `(${ids.length}) ${TITLE}` : TITLE;
  const arrived = known && waiting.find((call) => !known.includes(call.id));
  if ($("#queue")) await followQueue($("#queue"), cards);
  known = ids;
  if (arrived) notify(arrived);
  $("#config-trouble")?.classList.toggle("invisible", !trouble);
  showTrouble($("#config-trouble") ? "" : trouble.replaceAll("`", ""));
}

function offerNotifications(button) {
  button.hidden = window.Notification?.permission !== "default";
  button.addEventListener("click", async () => (button.hidden = (await Notification.requestPermission()) !== "default"));
}

// Runs

async function followRuns() {
  if (document.hidden || $("form[aria-busy]")) return;
  if ($("[data-follow]") && !$("form[data-live]:focus-within, #results:is(:hover, :focus-within)")) await loadResults(location.href);
  const watched = $("[data-watch]")?.dataset.watch;
  if (!watched || watched === (await (await get(`${location.pathname}/status`)).json()).version) return;
  const page = await getPage(location.href);
  for (const part of $$("[data-follows]")) part.replaceWith($(`[data-follows="${part.dataset.follows}"]`, page));
}

let pollNow = () => {};

async function poll() {
  for (;;) {
    const began = performance.now();
    await followApprovals().then(followRuns).catch(showError);
    showTimes(document);
    const pause = Math.min(Math.max(POLL_MILLISECONDS, 4 * (performance.now() - began)), 10 * POLL_MILLISECONDS);
    await new Promise((resolve) => setTimeout((pollNow = resolve), pause));
  }
}

// Keys, clicks and forms

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "/" && !target.matches("input, textarea, select") && $("[type=search]")) {
    $("[type=search]").select();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form?.method === "post" && target.matches("textarea, .field *")) {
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
  if (target.matches("[data-unfold]")) $$(".step details", target.form).forEach((step) => (step.open = true));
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
  const card = form.closest(".request");
  if (form.ariaBusy || card) event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (card) decide(card, form, event.submitter);
});
document.addEventListener("change", ({ target }) => target.matches(".tick input") && labelButtons(target.closest(".request")));
document.addEventListener("visibilitychange", () => pollNow());
addEventListener("pageshow", () => $$("form").forEach((form) => (form.ariaBusy = null)));

// A reload must neither send a form again nor repeat its notice.
if ($("main").dataset.method === "POST" || new URLSearchParams(location.search).has("did")) {
  history.replaceState(null, "", $("[data-address]")?.dataset.address ?? location.pathname);
}
$$("form[data-live]").forEach(searchAsTyped);
$$("#notify").forEach(offerNotifications);
showTimes(document);
poll();
