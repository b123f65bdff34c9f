// Back and Forward go through what the timeline showed. The address names an episode or a step, and can be passed on.

function timelineState() {
  const ids = (ports) => ports.map((port) => port.id);
  const { episode, step, ports, added, view } = timeline;
  return { start: report.startNs, episode: episode?.id, step: step?.id, ports: ids(ports), added: ids(added), view };
}

function timelineAddress() {
  const { episode, step } = timeline;
  return location.href.split("#")[0] + (episode ? `#episode-${episode.id + 1}` : step ? `#step-${step.id + 1}` : "");
}

/** Runs `change`, and makes what it leads to an entry of the browser's history. */
function visit(change) {
  change();
  const state = timelineState();
  if (JSON.stringify(state) !== JSON.stringify(history.state)) history.pushState(state, "", timelineAddress());
}

function followAddress() {
  const [, kind, number] = /^#(episode|step)-(\d+)$/.exec(location.hash) ?? [];
  const item = (kind === "step" ? steps : report.episodes)[number - 1];
  if (item) {
    timeline.set(kind === "step" ? targetOfStep(item) : targetOfEpisode(item));
    byId("timeline").scrollIntoView();
  }
  history.replaceState(timelineState(), "");
}

function startHistory() {
  addEventListener("popstate", ({ state }) => {
    // An entry may be of an earlier report with the same file name.
    const ours = state?.start === report.startNs && state.ports.every((id) => id < report.ports.length);
    if (!ours) return followAddress();
    const portsOf = (ids) => ids.map((id) => report.ports[id]);
    timeline.added = portsOf(state.added);
    return timeline.set({ episode: report.episodes[state.episode], step: steps[state.step],
                          ports: portsOf(state.ports), view: state.view });
  });
  followAddress();
}
