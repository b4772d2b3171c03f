import { randomUUID } from "node:crypto";
import {
  closeSync,
  fstatSync,
  fsyncSync,
  openSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { getSystemErrorMap } from "node:util";
import { type Anyshape, AnyshapeError, type Kind, type Opened } from "../index.js";

const MAX_FILE_BYTES = 2 ** 30;
const CHUNK_BYTES = 1 << 20;
const SAVED_MAGIC = Buffer.from("\x89anyshape\r\n\x1a", "latin1");

function fileError(verb: string, path: string, cause: unknown): AnyshapeError {
  const { errno, message } = cause as NodeJS.ErrnoException;
  const reason = getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
  return new AnyshapeError({ code: "io_error", path, message: `cannot ${verb} ${path}: ${reason}` });
}

/** Stops past the limit, as a pipe or a device may never end. */
function readStream(descriptor: number): Buffer | undefined {
  const chunks: Buffer[] = [];
  const room = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let total = 0; total <= MAX_FILE_BYTES; ) {
    const bytes = readSync(descriptor, room);
    if (bytes === 0) {
      return Buffer.concat(chunks);
    }
    chunks.push(Buffer.from(room.subarray(0, bytes)));
    total += bytes;
  }
  return undefined;
}

/** Undefined if the file is too long. */
function readAll(descriptor: number): Buffer | undefined {
  const facts = fstatSync(descriptor);
  if (!facts.isFile()) {
    return readStream(descriptor);
  }
  return facts.size <= MAX_FILE_BYTES ? readFileSync(descriptor) : undefined;
}

/** "-" is standard input. */
export function readFile(path: string): Buffer {
  let descriptor = 0;
  let data: Buffer | undefined;
  try {
    descriptor = path === "-" ? 0 : openSync(path, "r");
    data = readAll(descriptor);
  } catch (cause) {
    throw fileError("read", path, cause);
  } finally {
    if (descriptor !== 0) {
      closeSync(descriptor);
    }
  }
  if (!data) {
    const message = "a file may have at most 1 GiB";
    throw new AnyshapeError({ code: "limit_exceeded", path: "", message, file: path });
  }
  return data;
}

export function openFile<K extends Kind>(anyshape: Anyshape, path: string, ...kinds: K[]): Opened<K> {
  return anyshape.open(readFile(path), path, kinds);
}

/** By its first bytes, so also one that is damaged or of a later format. */
export function isSavedSession(path: string): boolean {
  const start = Buffer.alloc(SAVED_MAGIC.length);
  try {
    if (statSync(path).isFile()) {
      const descriptor = openSync(path, "r");
      readSync(descriptor, start);
      closeSync(descriptor);
    }
  } catch {
    return false;
  }
  return start.equals(SAVED_MAGIC);
}

function writeByRename(path: string, text: string): void {
  const temporary = `${path}.${randomUUID()}.tmp`;
  const descriptor = openSync(temporary, "wx");
  try {
    writeFileSync(descriptor, text);
    fsyncSync(descriptor);
    renameSync(temporary, path);
  } catch (cause) {
    rmSync(temporary, { force: true });
    throw cause;
  } finally {
    closeSync(descriptor);
  }
}

/** By rename, so that a failure leaves the earlier file whole. A link, a device or a pipe stays what it is. */
export function replaceFile(path: string, text: string): void {
  try {
    const facts = statSync(path, { throwIfNoEntry: false });
    if (facts && !facts.isFile()) {
      writeFileSync(path, text);
    } else {
      writeByRename(facts ? realpathSync(path) : path, text);
    }
  } catch (cause) {
    throw fileError("write", path, cause);
  }
}
