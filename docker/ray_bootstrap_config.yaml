# With this file in its home, a Ray head does not ask the clouds' metadata addresses who hosts it.
provider: {type: local}
