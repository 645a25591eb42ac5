// Replays a repository's history, with a scripted model or with the user's own.
import { options } from "./history-input.js";

await import(options.model ? "./own-model.js" : "./scripted-replay.js");
