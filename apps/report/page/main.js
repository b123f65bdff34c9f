byId("report").hidden = false;
startEpisodeFilters();
for (const render of [renderFindings, renderRanking, renderTraffic, renderCongestion, renderEpisodes]) render();
renderTriggers();
startTimeline();

byId("zone").value = "utc";  // Browsers restore it on a reload.
byId("zone").onchange = (event) => {
  clock.local = event.target.value === "local";
  renderFindings();
  renderEpisodes();
  renderTriggers();
  timeline.select(timeline.episode);
  timeline.scale(1);
};
