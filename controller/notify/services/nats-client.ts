// The library is CommonJS, whose names a bundle's `import()` would not find. This file is loaded in its place.
export { connect, headers, nkeyAuthenticator } from '@nats-io/transport-node';
