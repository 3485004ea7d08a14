"""A real Ollama on loopback, with the embedded stack's small model: no thinking, no images."""

import subprocess

from rota.testing.ports import free_port
from rota_local import loopback, small_model
from rota_local.child import Child, Command, bare_environment
from rota_services.host import programs

MODEL = "ollama:small"
CONTEXT_TOKENS = 512

# Ollama cannot read the template in the weights, and takes tools only if its own names them.
TEMPLATE = """\
{{- range .Messages }}<|start_of_role|>
{{- if eq .Role "tool" }}user<|end_of_role|><tool_response>
{{ .Content }}
</tool_response>
{{- else }}{{ .Role }}<|end_of_role|>{{ .Content }}{{ end }}
{{- if and (eq .Role "system") $.Tools }}
You have these tools:
<tools>
{{ range $.Tools }}{{ . }}
{{ end }}</tools>
For each tool call, return a json object within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>
{{- end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


class Ollama(Child):
    def __init__(self, folder):
        super().__init__("Ollama", folder / "process.json", folder / "ollama.log")
        self.folder, self.port = folder, free_port()
        self.host = f"127.0.0.1:{self.port}"
        # Without "cpu", the build may bring gigabytes of CUDA.
        self.program = programs.fetch("ollama", ["ollama 0.24.* cpu*"]) / "bin" / "ollama"
        self.env = bare_environment() | {
            "HOME": str(folder),
            "OLLAMA_HOST": self.host,
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
            "OLLAMA_NO_CLOUD": "1",
        }

    def command(self):
        return Command([self.program, "serve"], self.folder, self.env)

    def is_ready(self):
        return loopback.get(self.port, "/api/version") is not None

    def add_model(self):
        # More threads than free cores make it many times slower.
        recipe = f'FROM {small_model.fetch()[1]}\nPARAMETER num_thread 1\nTEMPLATE """{TEMPLATE}"""'
        (self.folder / "Modelfile").write_text(recipe)
        create = [self.program, "create", MODEL.removeprefix("ollama:")]
        done = subprocess.run(create, cwd=self.folder, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
