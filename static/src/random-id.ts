/** Identifiers that the browser chooses: region uids, idempotency tokens and storage keys. */

/** Return 20 random hexadecimal digits. `crypto.randomUUID` is unavailable over plain HTTP, which lab networks use. */
export function createRandomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(10));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
