byId("report").hidden = false;
renderSummary();
renderFindings();
renderTriggers();
renderHeatMap();
renderSteps();
for (const render of [renderRanking, renderTraffic, renderCongestion, renderEpisodes]) render();
startTimeline();

byId("zone").value = "utc";  // Browsers restore it on a reload.
byId("zone").onchange = (event) => {
  clock.local = event.target.value === "local";
  renderFindings();
  renderTriggers();
  filterEpisodes();
  if (steps.length > 0) {
    drawStepBars();
    stepTable.show(steps);
  }
  timeline.describe();
  timeline.scale(1);
};
