/** Single JSON requests to the server. */

const REQUEST_TIMEOUT_MS = 30_000;
const NETWORK_ERROR_STATUS = 0;

export class ApiError extends Error {
  /** The HTTP status, or 0 if no complete response arrived. */
  readonly status: number;
  /** The parsed JSON body of the error response. */
  readonly body: unknown;

  constructor(status: number, message: string, body?: unknown) {
    super(message);
    this.status = status;
    this.body = body;
  }

  /** Whether the same request can succeed later. */
  get isRetryable(): boolean {
    return this.status === NETWORK_ERROR_STATUS || this.status >= 500;
  }

  /** Whether the session or its CSRF token has expired. */
  get isSignedOut(): boolean {
    return this.status === 401 || (this.status === 403 && this.message.startsWith("CSRF"));
  }
}

/** Return whether `error` is a 409 response, which means that the request named a stale revision or a locked record. */
export function isConflict(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 409;
}

export function getCsrfToken(): string {
  return document.cookie.match(/(?:^|; )foodqc_csrf=([^;]+)/)?.[1] ?? "";
}

/** Return the `detail` of an error response, or else its first field error. */
function getErrorMessage(status: number, body: { detail?: string }): string {
  const fieldError = Object.values(body)
    .flat()
    .find((value) => typeof value === "string");
  return body.detail ?? fieldError ?? `The server answered ${status}.`;
}

/** GET `url`, or POST `body` to it as JSON, and return the parsed response. Every failure throws an `ApiError`. */
export async function requestJson<T>(url: string, body?: object): Promise<T> {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": getCsrfToken() };
  const postOptions = body && { method: "POST", headers, body: JSON.stringify(body) };
  let response: Response;
  try {
    response = await fetch(url, { ...postOptions, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    if (response.ok) return await response.json();
  } catch {
    throw new ApiError(NETWORK_ERROR_STATUS, "The server cannot be reached.");
  }
  const errorBody = await response.json().catch(() => ({}));
  throw new ApiError(response.status, getErrorMessage(response.status, errorBody), errorBody);
}
