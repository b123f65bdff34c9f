// The mouse on the timeline.

/** Dragging, clicking and hovering work across all charts at once, so they are not left to each chart's library. */
function watchPointer(surface, cursor) {
  let drag = null;
  const area = () => timeline.charts[0].graph.getArea();
  const shareOf = (event) =>
    Math.max(0, Math.min(1, (event.clientX - surface.getBoundingClientRect().left - area().x) / area().w));
  const chartOf = (event) => timeline.charts.find((chart) => chart.canvas.contains(event.target));
  const mark = (from, to) => {
    cursor.hidden = false;
    cursor.style.left = `${area().x + Math.min(from, to) * area().w}px`;
    cursor.style.width = `${Math.abs(to - from) * area().w}px`;
  };
  const leave = () => {
    drag = null;
    cursor.hidden = true;
    timeline.readOut(null);
  };
  const click = (chart, event) => {
    const time = timeline.timeAt(shareOf(event));
    const distance = (item) => Math.max(0, item.start - time, time - item.end);
    const reach = timeline.timeAt(4 / area().w) - timeline.view.start;
    const [nearest] = chart.itemsAt(event.clientY - chart.canvas.getBoundingClientRect().top)
      .filter((item) => distance(item) <= reach).sort((a, b) => distance(a) - distance(b));
    if (nearest?.cause) timeline.showEpisode(nearest, { scroll: false });
    else if (nearest) timeline.showStep(nearest, { scroll: false });
  };

  surface.onpointerdown = (event) => {
    if (event.button !== 0 || !chartOf(event)) return;
    drag = { from: shareOf(event), chart: chartOf(event) };
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    if (timeline.charts.length === 0) return;
    mark(drag?.from ?? shareOf(event), shareOf(event));
    timeline.readOut(shareOf(event));
  };
  let pendingClick = 0;
  surface.onpointerup = (event) => {
    if (!drag) return;
    const { from, chart } = drag;
    const to = shareOf(event);
    leave();
    clearTimeout(pendingClick);
    const [start, end] = [Math.min(from, to), Math.max(from, to)].map((share) => timeline.timeAt(share));
    if (Math.abs(to - from) * area().w > 4) visit(() => timeline.zoom(start, end));
    else pendingClick = setTimeout(() => click(chart, event), 250);  // It may be half of a double click.
  };
  surface.ondblclick = () => {
    clearTimeout(pendingClick);
    visit(() => timeline.zoom(0, report.length));
  };
  surface.onpointerleave = surface.onpointercancel = leave;
  let pendingVisit = 0;
  // Browsers report a pinch on a touchpad as the wheel with Ctrl. The plain wheel still scrolls the page.
  surface.onwheel = (event) => {
    if (!event.ctrlKey || !chartOf(event)) return;
    event.preventDefault();
    timeline.scale(Math.exp(Math.max(-40, Math.min(40, event.deltaY)) / 100), shareOf(event));
    // One turn of the wheel is many events, and one step for Back.
    clearTimeout(pendingVisit);
    pendingVisit = setTimeout(() => visit(() => {}), 300);
  };
}
