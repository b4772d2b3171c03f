import { closeSync, fsyncSync, openSync, readSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { type Anyshape, AnyshapeError, type Kind, type Opened } from "../index.js";

const MAX_FILE_BYTES = 2 ** 30;
const CHUNK_BYTES = 1 << 20;

function fileError(verb: string, path: string, cause: unknown): AnyshapeError {
  const { errno, message } = cause as NodeJS.ErrnoException;
  const reason = getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
  return new AnyshapeError({ code: "io_error", path, message: `cannot ${verb} ${path}: ${reason}` });
}

/** Stops past the limit, as a pipe or a device may never end. */
function readAll(descriptor: number): Buffer[] {
  const chunks: Buffer[] = [];
  const room = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let total = 0; total <= MAX_FILE_BYTES; ) {
    const bytes = readSync(descriptor, room);
    if (bytes === 0) {
      return chunks;
    }
    chunks.push(Buffer.from(room.subarray(0, bytes)));
    total += bytes;
  }
  throw new RangeError("a file may have at most 1 GiB");
}

/** "-" is standard input. */
export function readFile(path: string): Buffer {
  let descriptor = 0;
  try {
    descriptor = path === "-" ? 0 : openSync(path, "r");
    return Buffer.concat(readAll(descriptor));
  } catch (cause) {
    throw cause instanceof RangeError
      ? new AnyshapeError({ code: "limit_exceeded", path, message: cause.message, file: path })
      : fileError("read", path, cause);
  } finally {
    if (descriptor !== 0) {
      closeSync(descriptor);
    }
  }
}

export function openFile<K extends Kind>(anyshape: Anyshape, path: string, ...kinds: K[]): Opened<K> {
  return anyshape.open(readFile(path), path, kinds);
}

/** By rename, so that a failure leaves the earlier file whole. */
export function replaceFile(path: string, text: string): void {
  const temporary = `${path}.${process.pid}.tmp`;
  let descriptor: number | undefined;
  try {
    descriptor = openSync(temporary, "wx");
    writeFileSync(descriptor, text);
    fsyncSync(descriptor);
    renameSync(temporary, path);
  } catch (cause) {
    if (descriptor !== undefined) {
      rmSync(temporary, { force: true });
    }
    throw fileError("write", path, cause);
  } finally {
    if (descriptor !== undefined) {
      closeSync(descriptor);
    }
  }
}
