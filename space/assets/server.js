// Calls to the operations in api.py.

let sendRequest;
export const connectServer = (serverFunction) => (sendRequest = serverFunction);

export async function callServer(operation, parameters) {
  const responseJson = await sendRequest(JSON.stringify({ operation, parameters })).catch(() => null);
  if (typeof responseJson !== "string") {
    throw new Error("the server did not answer. Your articles and verdicts are safe in this browser");
  }
  const response = JSON.parse(responseJson);
  if ("error" in response) throw new Error(response.error);
  return response.result;
}
