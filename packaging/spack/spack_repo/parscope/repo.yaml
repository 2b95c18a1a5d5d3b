repo:
  namespace: parscope
  api: v2.0
