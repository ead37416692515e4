// Gives a figure a cursor, which shows the time and height of a point. It follows
// a finger or a mouse, and the buttons and arrow keys move it from burst to burst.
function addCursor(figure, earlierText) {
  const data = figure.querySelector("script");
  if (!data) return;
  const points = JSON.parse(data.textContent);
  const plot = figure.querySelector(".plot"), output = figure.querySelector("output");
  const cursor = plot.appendChild(document.createElement("span"));
  cursor.className = "cursor";
  plot.tabIndex = 0;
  plot.setAttribute("role", "application");
  plot.setAttribute("aria-description", "Arrow keys go from burst to burst, and with Shift from point to point.");

  let at;
  function show(index) {
    if (index < 0) return;
    at = index;
    output.textContent = points[at].t;
    cursor.style.left = points[at].x + "%";
    cursor.style.top = points[at].y + "%";
  }
  const previous = all => show(points.findLastIndex((p, i) => i < at && (all || p.b)));
  const next = all => show(points.findIndex((p, i) => i > at && (all || p.b)));
  show(points.findIndex(p => p.t === output.textContent));
  show(points.findIndex(p => p.t === earlierText));

  // A burst may be a pixel wide, so the highest point within reach wins, or else the nearest.
  function pointAt(event) {
    const box = plot.getBoundingClientRect(), reach = event.pointerType === "mouse" ? 3 : 8;
    const distances = points.map(p => Math.hypot(
      box.left + box.width * p.x / 100 - event.clientX,
      figure.matches(".grid") ? box.top + box.height * p.y / 100 - event.clientY : 0));
    const height = i => distances[i] <= reach ? points[i].v : -Number.MAX_VALUE;
    show([...points.keys()].sort((i, j) => height(j) - height(i) || distances[i] - distances[j])[0]);
  }
  plot.onpointerdown = plot.onpointermove = pointAt;
  const [back, forward] = figure.querySelectorAll("button");
  back.onclick = () => previous(false);
  forward.onclick = () => next(false);
  figure.onkeydown = event => {
    const move = { ArrowLeft: previous, ArrowRight: next }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(event.shiftKey);
  };
}

// Puts a newer page in place of this one. Blocks that are the same stay, and with
// them a selection in their text. Scroll, focus and cursors are carried over.
function update(page) {
  const main = document.querySelector("main"), old = [...main.children];
  const controls = () => [...main.querySelectorAll(".plot, button")];
  const focused = controls().indexOf(document.activeElement);
  const readouts = [...main.querySelectorAll("figure")].map(f => f.querySelector("output")?.textContent);
  const touched = [...main.querySelectorAll("figure")].map(f => f.matches(":focus-within, :hover"));
  const blocks = [...page.querySelector("main").children].map(block => {
    const same = old.findIndex(o => o.isEqualNode(block));
    return same < 0 ? block : old.splice(same, 1)[0];
  });
  // What the reader looks at must stay put when a block above it comes or goes.
  const anchor = scrollY > 0 && blocks.findLast(b => main.contains(b) && b.getBoundingClientRect().top < innerHeight);
  const top = anchor ? anchor.getBoundingClientRect().top : -scrollY;

  old.forEach(block => block.remove());
  blocks.forEach((block, i) => main.children[i] === block || main.insertBefore(block, main.children[i] ?? null));
  main.querySelectorAll("figure").forEach((figure, i) => addCursor(figure, touched[i] && readouts[i]));
  document.title = page.title;
  main.className = page.querySelector("main").className;
  controls()[focused]?.focus({ preventScroll: true });
  scrollBy(0, (anchor ? anchor.getBoundingClientRect().top : -scrollY) - top);
}

// A page that can no longer be fetched says so. Its last good news must not stand.
async function keepFresh(interval) {
  const stale = Object.assign(document.createElement("p"), { className: "stale", role: "alert" });
  for (let fetched = new Date(); ;) {
    await new Promise(resolve => setTimeout(resolve, interval));
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
      if (!response.ok) throw new Error(response.statusText);
      update(new DOMParser().parseFromString(await response.text(), "text/html"));
      fetched = new Date();
      stale.remove();
    } catch {
      stale.textContent = `No answer from the server. This page is from ${fetched.toLocaleTimeString()}.`;
      document.title = "No answer from the server";
      if (!stale.isConnected) document.querySelector("main").after(stale);
    }
  }
}

document.querySelectorAll("figure").forEach(figure => addCursor(figure));
const refresh = document.querySelector("meta[name=refresh-ms]");
if (refresh) keepFresh(Number(refresh.content));
