import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { folderOrder } from './eslint.folders.js';

const ioModules = {
  regex: '^node:(fs|net|tls|dns|dgram|http|https|http2|child_process|timers|process|os)(/|$)',
  message: 'Decisions are pure: I/O belongs in a controller, a client, a provider or a notification service.',
};
const ioFolders = {
  regex: '^(\\.\\./)+(kube|engine|manager|clients/(http|aws))/',
  message: 'Decisions are pure: take what they need as an argument.',
};
const decisions = [
  'controller/{api,validation,schema,languages,pods,traffic,analysis,experiment,notify,rollout,admission}/**',
];
const doingIo = [
  'controller/*/controller{.ts,/**}',
  'controller/pods/template/template-checker.ts',
  'controller/traffic/cache/**',
  'controller/analysis/providers/**',
  'controller/notify/services/**',
];
const unusedNames = {
  '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
};
const readsNoClock = {
  'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'setInterval', 'performance'],
  'no-restricted-syntax': [
    'error',
    { selector: "MemberExpression[object.name='Date'][property.name='now']", message: 'Take `now` as an argument.' },
    { selector: "NewExpression[callee.name='Date'][arguments.length=0]", message: 'Take `now` as an argument.' },
  ],
};

export default defineConfig(
  { ignores: ['dist', '.cache', 'controller/api/generated', 'test/fixtures'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['{controller,cli,dashboard,hack,schemas}/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      ...unusedNames,
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  {
    files: ['test/**/*.ts'],
    extends: [tseslint.configs.recommended],
    languageOptions: { globals: globals.mocha },
    // chai's `expect(x).to.be.true` is an expression.
    rules: { '@typescript-eslint/no-unused-expressions': 'off', ...unusedNames },
  },
  {
    files: ['{controller,cli,dashboard,hack,schemas}/**/*.{ts,tsx}'],
    plugins: { outrider: { rules: { 'folder-order': folderOrder } } },
    rules: { 'outrider/folder-order': 'error' },
  },
  {
    files: decisions,
    ignores: doingIo,
    rules: { ...readsNoClock, 'no-restricted-imports': ['error', { patterns: [ioModules, ioFolders] }] },
  },
);
