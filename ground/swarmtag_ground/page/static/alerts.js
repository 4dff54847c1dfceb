// What is wrong now. A dead process comes with its remedies.

import { byId, element, fill, naming, onPress } from "./dom.js";

export function showAlerts({ status, damage }, controls) {
  const { alerts, crashes, failure } = status;
  const explained = new Set(crashes.map(({ vehicle }) => vehicle));
  const others = alerts.flatMap(({ vehicles, cause }) => {
    const rest = vehicles.filter((id) => !explained.has(id));
    return vehicles.length && !rest.length ? [] : naming(rest, cause);
  });
  const items = [
    ...[failure, ...damage].filter(Boolean).map((text) => ({ text, remedies: [] })),
    ...crashes
      .filter(({ cause }) => cause !== failure)
      .map((crash) => ({ text: crash.cause, remedies: remedies(crash, status, controls) })),
    ...others.map((text) => ({ text, remedies: [] })),
  ];
  fill(byId("alerts"), items, ({ text, remedies }) => {
    const line = element("li");
    const buttons = remedies.map(([name, control]) => onPress(element("button", "", name), () => controls.press(control)));
    line.append(element("span", "", text), ...buttons);
    return line;
  });
}

function remedies({ process, vehicle }, { withdrawn }, controls) {
  if (process === "ground") return []; // a new one is already speaking
  const offered = [["Restart it", { action: "restart", vehicle }]];
  if (vehicle && !withdrawn.includes(vehicle)) offered.push(["Go on without it", { action: "withdraw", vehicle }]);
  return offered.filter(([, { action }]) => controls.may(action));
}
