// The shared `config` and `credentials` files.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../http/client.ts';

export type Profile = ReadonlyMap<string, string>;
export type Profiles = ReadonlyMap<string, Profile>;

/** A setting in `credentials` wins over the same one in `config`. */
export async function readProfiles(environment: Environment): Promise<Profiles> {
  const home = environment.HOME || environment.USERPROFILE;
  const read = async (named: string | undefined, file: string): Promise<string> => {
    const path = named || (home && join(home, '.aws', file));
    return path ? readFile(path, 'utf8').catch(emptyIfAbsent) : '';
  };
  const profiles = new Map<string, Map<string, string>>();
  addSections(profiles, await read(environment.AWS_CONFIG_FILE, 'config'), /^profile\s+(.+)|^(default)$/);
  addSections(profiles, await read(environment.AWS_SHARED_CREDENTIALS_FILE, 'credentials'), /(.+)/);
  return profiles;
}

function emptyIfAbsent(error: NodeJS.ErrnoException): string {
  if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return '';
  throw error;
}

function addSections(profiles: Map<string, Map<string, string>>, text: string, heading: RegExp): void {
  let settings = new Map<string, string>();
  let nested = false;
  for (const written of text.split('\n')) {
    const line = written.replace(/(^|\s)[#;].*/s, '').trim();
    const equals = line.indexOf('=');
    if (line.startsWith('[')) {
      const name = heading
        .exec(line.slice(1, line.indexOf(']')).trim())
        ?.slice(1)
        .join('');
      settings = profiles.get(name ?? '') ?? new Map<string, string>();
      nested = false;
      if (name !== undefined) profiles.set(name, settings);
    } else if (equals > 0 && !(nested && /^\s/.test(written))) {
      const value = line.slice(equals + 1).trim();
      settings.set(line.slice(0, equals).trim().toLowerCase(), value);
      // What is indented under a key without a value, such as `s3 =`, belongs to that key.
      nested = value === '';
    }
  }
}
