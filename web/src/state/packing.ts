/** Files compressed into the characters of a link. */
const PACKED = "data:";
const MAX_UNPACKED_BYTES = 64 << 20;
/** Firefox takes addresses of up to 1 MiB, and Chromium of up to 2. */
export const MAX_LINK_CHARACTERS = 1_000_000;

export const isPacked = (origin: string) => origin.startsWith(PACKED);

/** Null if it is too large for a link. */
export async function pack(data: Blob): Promise<string | null> {
  if (data.size > MAX_UNPACKED_BYTES) {
    return null;
  }
  const packed = await new Response(
    data.stream().pipeThrough(new CompressionStream("deflate")),
  ).arrayBuffer();
  if (packed.byteLength > MAX_LINK_CHARACTERS) {
    return null;
  }
  const digits = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return PACKED + digits.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(text: string): Promise<Blob> {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      bytes += chunk.length;
      if (bytes > MAX_UNPACKED_BYTES) {
        throw new RangeError();
      }
      output.enqueue(chunk);
    },
  });
  try {
    const characters = atob(text.slice(PACKED.length).replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(characters, (character) => character.charCodeAt(0))]);
    const stream = packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
    return new Blob([await new Response(stream).arrayBuffer()]);
  } catch {
    throw new Error(
      bytes > MAX_UNPACKED_BYTES ? "a file in a link may have at most 64 MiB" : "it is cut short or damaged",
    );
  }
}
