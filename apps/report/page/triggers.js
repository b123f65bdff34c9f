// Why the recorders wrote what they did.

function renderTriggers() {
  const item = ({ timeNs, host, reason }) => {
    const time = Number(BigInt(timeNs) - origin);
    const margin = report.length / 50;
    const show = () => {
      timeline.zoom(time - margin, time + margin);
      byId("timeline").scrollIntoView();
    };
    return el("li", {}, link(clock.full(time, 3), show), host && ` on ${host}`, ": ", el("b", {}, reason));
  };
  const list = el("ul");
  byId("triggers").hidden = report.triggers.length === 0;
  byId("triggers").replaceChildren(el("h2", {}, "Triggers"), list, showSome(list, report.triggers, 5, item));
}
