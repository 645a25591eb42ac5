// A raw connection to a broker, for the frames that our own extension would never send.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { stagedPackage, until } from "./world.js";

export const { core } = await import(join(stagedPackage, "npm/index.js"));

export function frame(message) {
  const body = Buffer.from(typeof message === "string" ? message : JSON.stringify(message));
  const header = Buffer.alloc(4);
  header.writeUInt32BE(body.length);
  return Buffer.concat([header, body]);
}

export const controlToken = ({ paths }) => readFileSync(join(paths.coordination, "control.token"), "utf8");

export function workerHello(status, role, generation) {
  const token = createHash("sha256")
    .update(`${controlToken(status)}/worker/${role}/${generation}`)
    .digest("hex");
  const greeting = { holding: null, model: { provider: "scripted", model: role }, model_usable: true };
  return {
    type: "hello",
    version: core.version(),
    token: token.slice(0, 32),
    peer: { as: "worker", role, generation, greeting },
  };
}

export function open({ paths }, ...frames) {
  const [socket, decoder, heard] = [connect(paths.observer_socket), new core.FrameDecoder(), []];
  socket
    .on("error", () => {})
    .on("data", (bytes) => heard.push(...decoder.push(bytes).map((json) => JSON.parse(json))));
  const send = (message) => socket.write(Buffer.isBuffer(message) ? message : frame(message));
  frames.forEach(send);
  const hear = (what, test) =>
    until(
      () => `${what} in ${JSON.stringify(heard)}`,
      () => heard.find(test),
    );
  return {
    socket,
    heard,
    send,
    hear,
    refusal: async () => (await hear("a refusal", ({ type }) => type === "refused")).error,
  };
}
