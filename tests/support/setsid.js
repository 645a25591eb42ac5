// Starts its arguments in a session of their own and leaves them running, like `setsid -f`, which macOS lacks.
import { spawn } from "node:child_process";

const [program, ...args] = process.argv.slice(2);
spawn(program, args, { detached: true, stdio: "inherit" }).unref();
