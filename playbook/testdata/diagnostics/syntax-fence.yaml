```yaml
persona: a
```
