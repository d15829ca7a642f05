/** Sets variables of this process, and returns what restores them. `undefined` unsets one. */
export function setEnvironment(variables: Record<string, string | undefined>): () => void {
  const before = Object.fromEntries(Object.keys(variables).map((name) => [name, process.env[name]]));
  const assign = (values: typeof variables): void => {
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) Reflect.deleteProperty(process.env, name);
      else process.env[name] = value;
    }
  };
  assign(variables);
  return () => assign(before);
}

/** The AWS SDK reads the process's environment. This hides the developer's own account, and instance metadata. */
export function setAwsEnvironment(variables: Record<string, string>): () => void {
  const own = Object.keys(process.env).filter((name) => /^AWS_(?!SDK_)/.test(name));
  return setEnvironment({
    ...Object.fromEntries(own.map((name) => [name, undefined])),
    HOME: '/nonexistent',
    AWS_EC2_METADATA_DISABLED: 'true',
    ...variables,
  });
}
