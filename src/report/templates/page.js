"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

/** The elements that have a numeric data attribute, by its value. */
function indexBy(key) {
  const index = new Map();
  for (const element of all(`[data-${key}]`)) {
    const value = Number(element.dataset[key]);
    if (!index.has(value)) index.set(value, []);
    index.get(value).push(element);
  }
  return index;
}

/** Pan and zoom. Calls `onClick` with the element under a press that did not move. */
function camera(graph, onClick) {
  const scene = one("#scene");
  const [MARGIN, READABLE, LARGEST] = [16, 0.85, 4];
  const view = { x: 0, y: 0, scale: 1 };

  function draw() {
    scene.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
    graph.style.setProperty("--scale", Math.max(view.scale, 0.15));
    graph.classList.toggle("far", view.scale < 0.3);
  }

  function zoom(factor, x = graph.clientWidth / 2, y = graph.clientHeight / 2) {
    const step = Math.min(Math.max(view.scale * factor, 0.005), LARGEST) / view.scale;
    Object.assign(view, { x: x - (x - view.x) * step, y: y - (y - view.y) * step, scale: view.scale * step });
    draw();
  }

  /** Centres the elements. If they do not fit at the least scale, it shows their top. */
  function show(elements, least = READABLE) {
    const pane = graph.getBoundingClientRect();
    const boxes = elements.map((element) => (element.querySelector(":scope > rect") ?? element).getBoundingClientRect());
    const extreme = (side, pick) => boxes.reduce((best, box) => pick(best, box[side]), boxes[0][side]);
    const [left, right] = [extreme("left", Math.min), extreme("right", Math.max)].map((x) => (x - pane.left - view.x) / view.scale);
    const [top, bottom] = [extreme("top", Math.min), extreme("bottom", Math.max)].map((y) => (y - pane.top - view.y) / view.scale);
    const fitsWidth = (pane.width - 2 * MARGIN) / (right - left);
    const fits = Math.min(fitsWidth, (pane.height - 2 * MARGIN) / (bottom - top));
    view.scale = Math.min(Math.max(fits, Math.min(least, Math.max(fitsWidth, least / 2))), 1.1);
    view.x = pane.width / 2 - (view.scale * (left + right)) / 2;
    view.y = Math.max(pane.height / 2 - (view.scale * (top + bottom)) / 2, MARGIN - view.scale * top);
    draw();
    return fits >= least;
  }

  graph.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pane = graph.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.clientX - pane.left, event.clientY - pane.top);
  }, { passive: false });

  graph.addEventListener("pointerdown", (press) => {
    const start = { ...view };
    let moved = false;
    graph.setPointerCapture(press.pointerId);
    graph.onpointermove = (event) => {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
      moved ||= Math.hypot(dx, dy) > 3;
      Object.assign(view, { x: start.x + dx, y: start.y + dy });
      draw();
    };
    graph.onlostpointercapture = () => {
      graph.onpointermove = null;
      if (!moved) onClick(press.target);
    };
  });

  const fit = () => show([scene], 0);
  one("#zoom-in").onclick = () => zoom(1.4);
  one("#zoom-out").onclick = () => zoom(1 / 1.4);
  one("#fit").onclick = fit;
  fit();
  return { show };
}

/** Links the source, the graph and every mention of a loop. */
function link() {
  const lines = all("#source li");
  const shapes = indexBy("line");
  shapes.delete(0);
  const graph = one("#graph");
  const view = graph && camera(graph, (target) => pick(Number(target.closest("[data-line]")?.dataset.line)));

  function pick(line, elements = shapes.get(line) ?? []) {
    for (const element of all(".picked")) element.classList.remove("picked");
    const text = lines[line - 1];
    if (!text) return;
    for (const element of [text, ...elements]) element.classList.add("picked");
    const source = one("#source");
    const offset = text.getBoundingClientRect().top - source.getBoundingClientRect().top;
    if (offset < 0 || offset > source.clientHeight * 0.7) source.scrollTop += offset - source.clientHeight / 4;
  }

  function showLoop(number) {
    const frame = one(`#frame${number}`);
    if (!frame) return;
    view.show([frame]);
    pick(Number(frame.dataset.line), [frame]);
  }

  for (const [line, elements] of shapes) {
    const text = lines[line - 1];
    if (!text) continue;
    text.classList.add("built");
    text.classList.toggle("limits", elements.some((element) => element.classList.contains("limits")));
    text.onclick = () => {
      pick(line);
      if (!view.show(elements)) view.show(elements.slice(0, 1));
    };
  }
  for (const mention of all("[data-loop]")) {
    mention.firstElementChild.onclick = () => showLoop(mention.dataset.loop);
  }
  if (one("#bottleneck")) showLoop(one("#bottleneck").dataset.loop);
}

/** Steps through the recorded cycles. A state lists `2 * thing + way` for each thing that is busy. */
function replay(film) {
  const WAYS = ["first", "second"];
  const [slider, play, things, cursors] = [one("#slider"), one("#play"), indexBy("thing"), all(".cursor")];
  let [shown, timer] = [[], null];

  function stateAt(cycle) {
    let [low, high] = [0, film.frames.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (film.frames[middle][0] <= cycle) low = middle;
      else high = middle;
    }
    return film.states[film.frames[low][1]];
  }

  function mark(state, isOn) {
    for (const code of state) {
      for (const element of things.get(code >> 1) ?? []) element.classList.toggle(WAYS[code & 1], isOn);
    }
  }

  /** With no cycle, the channels show the totals of the whole call. */
  function go(wanted) {
    const stepping = wanted !== undefined;
    slider.value = wanted ?? 0;
    const cycle = Number(slider.value);
    const state = stepping ? stateAt(cycle) : [];
    mark(shown, false);
    mark((shown = state ?? []), true);
    document.body.classList.toggle("stepping", stepping);
    for (const cursor of cursors) cursor.setAttribute("d", stepping ? `M${cycle + 0.5} 0v100` : "");
    one("#now").value = !stepping ? "whole call" : `${state ? "cycle" : "not kept:"} ${cycle.toLocaleString("en")}`;
  }

  const step = (by) => go(document.body.classList.contains("stepping") ? Number(slider.value) + by : 0);

  function setPlaying(isOn) {
    clearInterval(timer);
    timer = isOn ? setInterval(() => (slider.value === slider.max ? setPlaying(false) : step(1)), 250) : null;
    play.textContent = isOn ? "Pause" : "Play";
  }

  slider.oninput = () => go(slider.value);
  play.onclick = () => setPlaying(!timer);
  one("#back").onclick = () => (slider.value === "0" ? go() : step(-1));
  one("#forward").onclick = () => step(1);
  for (const strip of all("#timeline svg")) {
    strip.onclick = (event) => {
      const box = strip.getBoundingClientRect();
      go(Math.floor(((event.clientX - box.left) / box.width) * (Number(slider.max) + 1)));
    };
  }
  document.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    setPlaying(false);
    go();
  };
  go();
}

link();
if (one("#film")) replay(JSON.parse(one("#film").textContent));
