/** POST requests with upload progress, which `fetch` does not report. */
import { getCsrfToken } from "../api/client.ts";

export type ProgressListener = (sentBytes: number) => void;

/** POST `body` to `url` and return the parsed JSON response. A failure throws an error with a message for the user. */
export function postFormData<T>(url: string, body: FormData | null, onProgress?: ProgressListener): Promise<T> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRFToken", getCsrfToken());
    request.upload.onprogress = (event) => onProgress?.(event.loaded);
    request.onerror = () => reject(new Error("The connection was lost."));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else if (request.status === 401)
        reject(new Error("You are signed out. Sign in from another tab, then try again."));
      else reject(new Error(request.response?.detail ?? `The server answered ${request.status}.`));
    };
    request.send(body);
  });
}
