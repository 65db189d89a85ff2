"use strict";

// A cut is known by the shot that follows it, so a scene is known by its first shot.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { record } = data;
const { shots, scores } = record;
const scoreBefore = (shot) => scores[shot - 1];
const defaultTitle = (index) => `Scene ${index + 1}`;
const COLOURS = 5;
const KEPT_UNDO_STEPS = 100;

// ---- Edits: a moved threshold, and the cuts and titles that the user decided. ----

const given = record.scenes ?? [{ first_shot: 0, title: defaultTitle(0) }];
const original = {
  threshold: null,
  decided: {},
  titles: Object.fromEntries(
    given.filter((s, i) => s.title !== defaultTitle(i)).map((s) => [s.first_shot, s.title]),
  ),
};
const storageKey = `scenecol.review.1.${data.key}`;
let { edits, past, future } = recall() ?? { edits: original, past: [], future: [] };
let scenes = [];
let selected = Math.min(1, shots.length - 1);

function recall() {
  try {
    return JSON.parse(localStorage.getItem(storageKey));
  } catch {
    return null;
  }
}

function remember() {
  try {
    const kept = { edits, past: past.slice(-KEPT_UNDO_STEPS), future };
    localStorage.setItem(storageKey, JSON.stringify(kept));
  } catch {
    $("hint").textContent = "This browser keeps no edits between visits. Save before you leave.";
    $("hint").className = "warning";
  }
}

const threshold = (state = edits) => state.threshold ?? record.threshold;

function scenesOf(state) {
  const proposed = state.threshold === null
    ? given.map((scene) => scene.first_shot)
    : data.candidates.filter((shot) => scoreBefore(shot) >= state.threshold);
  const firsts = [...new Set([0, ...proposed, ...Object.keys(state.decided).map(Number)])]
    .filter((shot) => state.decided[shot] !== false)
    .sort((a, b) => a - b);
  return firsts.map((first, index) => {
    const last = (firsts[index + 1] ?? shots.length) - 1;
    const title = state.titles[first] || defaultTitle(index);
    return { start: shots[first].start, end: shots[last].end, first_shot: first, last_shot: last, title };
  });
}

function change(part) {
  const next = { ...edits, ...part };
  if (JSON.stringify(next) !== JSON.stringify(edits)) {
    past.push(edits);
    future = [];
    edits = next;
    remember();
  }
  show();
}

function travel(from, to) {
  if (!from.length) return;
  to.push(edits);
  edits = from.pop();
  remember();
  show();
}

function decide(shot, startsScene) {
  if (shot === 0) return;
  change({ decided: { ...edits.decided, [shot]: startsScene } });
  select(shot, "nearest");
}

function rename(shot, title) {
  // A scene that has been named stays when the threshold moves.
  const decided = shot && title ? { ...edits.decided, [shot]: true } : edits.decided;
  change({ titles: { ...edits.titles, [shot]: title }, decided });
}

function save() {
  if (document.activeElement.matches(".title")) $("scenes").focus();
  const text = JSON.stringify({ ...record, threshold: threshold(), scenes }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = `${data.name}.scenes.json`;
  link.click();
}

// ---- The list of scenes. Rows and tiles are kept, so an edit touches only what it changes. ----

function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (n) => String(n).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const clone = (id) => $(id).content.firstElementChild.cloneNode(true);
const sceneAt = (shot) => scenes.findLastIndex((scene) => scene.first_shot <= shot);
const shotAt = (seconds) => Math.max(0, shots.findLastIndex((shot) => shot.start <= seconds));
const describe = (shot) => [...new Set([...(shot.labels ?? []), ...(shot.tags ?? [])])].join(", ");
const sharpness = (shot) => data.thumbnails[shot]?.sharpness ?? 0;

function showPicture(image, shot) {
  if (data.thumbnails[shot]) image.src = `data:image/jpeg;base64,${data.thumbnails[shot].jpeg}`;
  else image.removeAttribute("src");
}

const tiles = shots.map((shot, index) => {
  const tile = clone("shot-template");
  tile.dataset.shot = index;
  tile.title = describe(shot);
  tile.querySelector("span").textContent = clock(shot.start);
  return tile;
});

const nearTheScreen = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      for (const image of target.querySelectorAll("img:not([src])")) {
        showPicture(image, image.parentNode.dataset.shot);
      }
    }
  },
  { root: $("scenes"), rootMargin: "100%" },
);

const rows = new Map();

function fillRow(row, { first_shot: first, last_shot: last, start, end }) {
  const members = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const best = members.reduce((a, b) => (sharpness(b) > sharpness(a) ? b : a));
  row.querySelector(".poster").dataset.shot = best;
  row.querySelector(".poster img").removeAttribute("src");
  row.querySelector(".shots").replaceChildren(...members.map((shot) => tiles[shot]));
  const labels = new Set(members.flatMap((shot) => shots[shot].labels ?? []));
  row.querySelector(".labels").textContent = [...labels].join(", ");
  row.querySelector(".facts").textContent =
    `${clock(start)} – ${clock(end)} · ${count(members.length, "shot")}`;
  nearTheScreen.unobserve(row);
  nearTheScreen.observe(row);
}

function showScenes() {
  const firsts = new Set(scenes.map((scene) => scene.first_shot));
  for (const [first, row] of rows) {
    if (firsts.has(first)) continue;
    nearTheScreen.unobserve(row);
    row.remove();
    rows.delete(first);
  }
  let previous = null;
  scenes.forEach((scene, index) => {
    const { first_shot: first, last_shot: last } = scene;
    if (!rows.has(first)) {
      rows.set(first, clone("scene-template"));
      rows.get(first).dataset.shot = first;
      $("scenes").insertBefore(rows.get(first), previous?.nextSibling ?? null);
    }
    const row = (previous = rows.get(first));
    if (row.dataset.last !== String(last)) {
      row.dataset.last = last;
      fillRow(row, scene);
    }
    row.style.setProperty("--colour", `var(--scene-${index % COLOURS})`);
    row.querySelector(".number").textContent = index + 1;
    row.querySelector(".title").value = scene.title;
  });
}

function showCut() {
  const startsScene = rows.has(selected);
  $("cut-time").textContent = selected ? `Cut at ${clock(shots[selected].start)}` : "Start of the film";
  $("cut-score").textContent = scores && selected ? `score ${scoreBefore(selected).toFixed(2)}` : "";
  showPicture($("before"), selected - 1);
  showPicture($("after"), selected);
  $("tags").textContent = describe(shots[selected]);
  $("split").ariaPressed = startsScene;
  $("merge").ariaPressed = !startsScene;
  $("split").disabled = $("merge").disabled = selected === 0;
}

function show(state = edits) {
  scenes = scenesOf(state);
  $("summary").textContent =
    `${count(scenes.length, "scene")} · ${count(shots.length, "shot")} · ${clock(record.duration)}`;
  $("threshold").value = threshold(state);
  $("threshold-value").value = threshold(state)?.toFixed(2);
  $("undo").disabled = !past.length;
  $("redo").disabled = !future.length;
  $("reset").disabled = JSON.stringify(edits) === JSON.stringify(original);
  showScenes();
  showCut();
  drawTimeline();
}

// ---- The timeline ----

function drawTimeline() {
  const canvas = $("timeline");
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const paint = (name) => (pen.fillStyle = style.getPropertyValue(`--${name}`));
  const x = (seconds) => (seconds / record.duration) * width;
  const band = height - 32;
  const stem = (shot, thickness) => {
    const length = Math.max(1, scoreBefore(shot) * (band - 4));
    pen.fillRect(x(shots[shot].start), band - 2 - length, thickness, length);
  };

  if (scores) {
    paint("stem");
    for (let shot = 1; shot < shots.length; shot++) stem(shot, shots.length > width / 3 ? 1 : 2);
    paint("soft");
    const level = band - 2 - $("threshold").valueAsNumber * (band - 4);
    for (let left = 0; left < width; left += 8) pen.fillRect(left, level, 4, 1);
  }
  scenes.forEach((scene, index) => {
    paint(`scene-${index % COLOURS}`);
    pen.fillRect(x(scene.start), band, Math.max(1, x(scene.end - scene.start) - 1), 13);
    if (scores && index) stem(scene.first_shot, 2);
  });

  paint("soft");
  pen.font = "11px system-ui";
  const steps = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];
  const step = steps.find((seconds) => x(seconds) > 80) ?? 6 * 3600;
  for (let seconds = 0; x(seconds) < width - 44; seconds += step) {
    pen.fillRect(x(seconds), band + 15, 1, 12);
    pen.fillText(clock(seconds), x(seconds) + 4, band + 27);
  }
  paint("ink");
  const now = x(player.paused ? shots[selected].start : player.currentTime);
  pen.fillRect(now, 0, 1, band + 13);
  pen.fill(new Path2D(`M${now - 4} 0h9l-4.5 6z`));
}

// ---- Selecting and playing ----

const player = $("player");
const visited = [];

function select(shot, block) {
  tiles[selected].classList.remove("selected");
  selected = Math.max(0, Math.min(shots.length - 1, shot));
  tiles[selected].classList.add("selected");
  if (block) tiles[selected].scrollIntoView({ block });
  // Just inside the shot, since a browser may round the time down to the frame before.
  player.currentTime = shots[selected].start + 0.005;
  showCut();
  drawTimeline();
}

function play() {
  if (!player.paused) player.pause();
  else if (!player.hidden) player.play().catch(() => {});
}

function nextUncertain() {
  if (!scores) return;
  const seen = new Set(visited);
  const doubt = (shot) => Math.abs(scoreBefore(shot) - threshold());
  const open = [...shots.keys()].filter((shot) => shot && !seen.has(shot) && !(shot in edits.decided));
  if (open.length) {
    visited.push(open.reduce((a, b) => (doubt(b) < doubt(a) ? b : a)));
    select(visited.at(-1), "center");
  } else if (visited.splice(0).length) {
    nextUncertain();
  }
}

function previousUncertain() {
  if (visited.length > 1) visited.pop();
  if (visited.length) select(visited.at(-1), "center");
}

function stepScene(step) {
  const index = sceneAt(selected);
  const isInside = step < 0 && scenes[index].first_shot < selected;
  select(scenes[isInside ? index : index + step]?.first_shot ?? selected, "nearest");
}

function stepThreshold(step) {
  if (!scores) return;
  $("threshold").stepUp(step);
  change({ threshold: $("threshold").valueAsNumber });
}

function startRenaming() {
  const title = rows.get(scenes[sceneAt(selected)].first_shot).querySelector(".title");
  title.focus();
  title.select();
}

// ---- Input ----

const undo = () => travel(past, future);
const redo = () => travel(future, past);
const split = () => decide(selected, true);
const merge = () => decide(selected, false);
const KEYS = {
  arrowleft: () => select(selected - 1, "nearest"),
  arrowright: () => select(selected + 1, "nearest"),
  arrowup: () => stepScene(-1),
  arrowdown: () => stepScene(1),
  " ": play,
  s: split,
  m: merge,
  r: startRenaming,
  n: nextUncertain,
  "shift+n": previousUncertain,
  "[": () => stepThreshold(-2),
  "]": () => stepThreshold(2),
  z: undo,
  "shift+z": redo,
  "ctrl+z": undo,
  "ctrl+shift+z": redo,
  "ctrl+y": redo,
  "ctrl+s": save,
};

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isBracket = key === "[" || key === "]"; // typed with modifiers on many keyboards
  const ctrl = (event.ctrlKey || event.metaKey) && !isBracket;
  const name = `${ctrl ? "ctrl+" : ""}${event.shiftKey && !isBracket ? "shift+" : ""}${key.toLowerCase()}`;
  if (target.matches(".title") && name !== "ctrl+s") {
    if (event.isComposing) return;
    if (key === "Escape") target.value = scenes[sceneAt(Number(target.closest(".scene").dataset.shot))].title;
    if (key === "Escape" || key === "Enter") $("scenes").focus();
    return;
  }
  const belongsToTarget =
    (key === " " && target.matches("button, input[type=file], video")) ||
    (key.startsWith("Arrow") && target.matches("input, video"));
  if (KEYS[name] && !belongsToTarget && (isBracket || !event.altKey)) {
    event.preventDefault();
    KEYS[name]();
  }
});

// After a click on a button, Space should play and not press that button again.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button")) $("scenes").focus({ preventScroll: true });
});

const shotOf = (event) => Number(event.target.closest("[data-shot]").dataset.shot);
$("scenes").addEventListener("click", (event) => {
  if (event.target.matches(".split, .merge")) decide(shotOf(event), event.target.matches(".split"));
  else if (event.target.closest(".shot, .poster")) select(shotOf(event));
});
$("scenes").addEventListener("dblclick", (event) => {
  if (event.target.closest(".shot, .poster") && player.paused) play();
});
$("scenes").addEventListener("change", (event) => rename(shotOf(event), event.target.value.trim()));

const reset = () => change(original);
for (const [id, action] of Object.entries({ undo, redo, reset, save, split, merge, doubt: nextUncertain })) {
  $(id).addEventListener("click", action);
}
$("threshold").oninput = ({ target }) => show({ ...edits, threshold: target.valueAsNumber });
$("threshold").onchange = ({ target }) => change({ threshold: target.valueAsNumber });
$("timeline").onclick = ({ offsetX, target }) =>
  select(shotAt((offsetX / target.clientWidth) * record.duration), "center");

player.ontimeupdate = player.onpause = () => {
  document.querySelector(".playing")?.classList.remove("playing");
  if (!player.paused) tiles[shotAt(player.currentTime)].classList.add("playing");
  drawTimeline();
};
player.onerror = player.onloadedmetadata = () => {
  player.hidden = Boolean(player.error) || !player.videoWidth;
  $("no-film").hidden = !player.hidden;
};
$("choose").onchange = ({ target }) => (player.src = URL.createObjectURL(target.files[0]));

addEventListener("resize", drawTimeline);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
document.body.classList.toggle("unscored", !scores);
player.src = data.film;
show();
select(selected);
