/** Lists the files that the user selected or dropped, with their relative paths. */

export interface SelectedFile {
  file: File;
  /** Includes the names of the selected or dropped directories. */
  path: string;
}

/** Yield the file `entry`, or every file under the directory `entry`. */
async function* walkEntry(entry: FileSystemEntry): AsyncGenerator<SelectedFile> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    yield { file, path: entry.fullPath };
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  while (true) {
    // `readEntries` returns the children in batches, and an empty batch at the end.
    const children = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!children.length) return;
    for (const child of children) yield* walkEntry(child);
  }
}

export async function listDroppedFiles(dataTransfer: DataTransfer): Promise<SelectedFile[]> {
  // The items are readable only during the drop event, so they are copied before the first `await`.
  const items = [...dataTransfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files: SelectedFile[] = [];
  for (const { entry, file } of items) {
    if (entry) {
      for await (const selectedFile of walkEntry(entry)) files.push(selectedFile);
    } else if (file) {
      files.push({ file, path: file.name });
    }
  }
  return files;
}

export function listInputFiles(input: HTMLInputElement): SelectedFile[] {
  return [...input.files!].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
}
