// Why the recorders wrote what they did.

function renderTriggers() {
  const item = ({ timeNs, host, reason }) => {
    const time = Number(BigInt(timeNs) - origin);
    const margin = report.length / 50;
    const port = portsByRank.find((one) => one.host === host) ?? portsByRank[0];
    const show = () => timeline.jump({ ports: [port], view: { start: time - margin, end: time + margin } });
    return el("li", {}, link(clock.full(time, 3), show), host && ` on ${host}`, ": ", el("b", {}, reason));
  };
  const list = el("ul");
  byId("triggers").hidden = report.triggers.length === 0;
  byId("triggers").replaceChildren(el("h2", {}, "Triggers"), list, showSome(list, report.triggers, 3, item));
}
