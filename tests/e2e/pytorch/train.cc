// Fits a line with the C++ frontend, then sends its weights through a TorchScript file.

#include <torch/script.h>
#include <torch/torch.h>

#include <cstdio>

int main() {
  torch::manual_seed(0);
  torch::nn::Linear line(1, 1);
  torch::optim::SGD optimizer(line->parameters(), 0.1);
  for (int step = 0; step < 200; ++step) {
    auto x = torch::randn({32, 1});
    optimizer.zero_grad();
    torch::mse_loss(line(x), 3 * x + 2).backward();
    optimizer.step();
  }

  torch::jit::Module script("Line");
  script.register_parameter("weight", line->weight, false);
  script.register_parameter("bias", line->bias, false);
  script.define("def forward(self, x):\n  return self.weight * x + self.bias\n");
  script.save("line.pt");
  auto y = torch::jit::load("line.pt").forward({torch::full({1}, 10.0)}).toTensor();
  std::printf("%.2f", y.item<double>());
}
