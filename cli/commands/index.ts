// Every command, in the order of the help text. A command's file declares its flags and loads the code that does the
// work with `await import()`, so that starting the program costs little more than starting Node.
import type { Command } from 'commander';
import { register as abort } from './abort.ts';
import { register as adopt } from './adopt.ts';
import { register as analyze } from './analyze/command.ts';
import { register as completion } from './completion/command.ts';
import { register as controller } from './controller.ts';
import { register as convert } from './convert/command.ts';
import { register as crds } from './crds.ts';
import { register as create } from './create/command.ts';
import { register as dashboard } from './dashboard/command.ts';
import { register as debug } from './debug/command.ts';
import { register as doctor } from './doctor/command.ts';
import { register as eject } from './eject.ts';
import { register as freeze } from './freeze/command.ts';
import { register as get } from './get/command.ts';
import { register as history } from './history.ts';
import { register as lint } from './lint/command.ts';
import { register as list } from './list/command.ts';
import { register as logs } from './logs/command.ts';
import { register as notifications } from './notifications/command.ts';
import { register as pause } from './pause.ts';
import { register as plan } from './plan/command.ts';
import { register as promote } from './promote.ts';
import { register as release } from './release.ts';
import { register as restart } from './restart.ts';
import { register as resume } from './resume.ts';
import { register as retry } from './retry.ts';
import { register as rollback } from './rollback.ts';
import { register as set } from './set.ts';
import { register as status } from './status/command.ts';
import { register as terminate } from './terminate.ts';
import { register as undo } from './undo.ts';
import { register as version } from './version.ts';

// prettier-ignore
export const COMMANDS: readonly ((program: Command) => void)[] = [
  controller,
  lint,
  plan,
  doctor,
  get,
  list,
  status,
  history,
  dashboard,
  promote,
  abort,
  retry,
  pause,
  resume,
  freeze,
  restart,
  set,
  undo,
  rollback,
  logs,
  debug,
  analyze,
  create,
  terminate,
  convert,
  eject,
  adopt,
  release,
  notifications,
  crds,
  completion,
  version,
];
